"""The user's Leap settings, from Ocean's own variables and files."""

import configparser
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dwave.cloud.config import loaders, validate_config_v1
from dwave.cloud.config.exceptions import ConfigFileError

from hybridsdk.plugin import Unavailable


@dataclass(frozen=True)
class Account:
    token: str = field(repr=False)
    config: Any = field(repr=False)
    """Ocean's `ClientConfig`, without the token."""


def read_account() -> Account:
    """Ocean's usual order, except that a `dwave.conf` in the working directory is not read.

    That file may have come with a download, and could name a server to send the token to.
    """
    named = os.environ.get("DWAVE_CONFIG_FILE")
    files = [named] if named else loaders.get_configfile_paths(local=False)
    try:
        # `load_config` does the same, but logs the token.
        settings = dict(loaders.load_profile_from_files(files, os.environ.get("DWAVE_PROFILE")))
        loaders.update_config_from_environment(settings)
        account = Account(settings.pop("token", "").strip(), validate_config_v1(settings))
    except (ConfigFileError, configparser.Error, ValueError, SyntaxError):
        account = None  # raised outside this block, since a parser's error quotes the file
    if account is None:
        raise Unavailable(
            f"the D-Wave settings are not valid; check {', '.join([*files, 'DWAVE_PROFILE'])} "
            "and the other DWAVE_* variables"
        )
    if not account.token:
        advice = "set DWAVE_API_TOKEN, or run `dwave config create`"
        if Path(loaders.CONF_FILENAME).exists() and not named:
            advice += " (./dwave.conf is read only if DWAVE_CONFIG_FILE names it)"
        raise Unavailable(f"no Leap token; {advice}. Leap's Trial Plan does not include one")
    if not (account.token.isascii() and account.token.isprintable()):
        raise Unavailable("the Leap token has a line break or a non-ASCII character; copy it again")
    if not (account.config.endpoint or "https://").startswith(("https://", "http://")):
        raise Unavailable("DWAVE_API_ENDPOINT, or dwave.conf's endpoint, must start with https://")
    return account
