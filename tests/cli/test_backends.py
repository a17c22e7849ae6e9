def test_every_plugin_is_listed_with_its_reason(cli):
    listed = {(one["name"], one["kind"]): one for one in cli("backends --json")}
    native = {"name": "native", "kind": "anneal", "available": True, "reason": None}
    assert listed["native", "anneal"] == native
    assert not listed["ibm", "gate"]["available"]
    assert listed["ibm", "gate"]["reason"] in cli("backends").stdout


def test_one_plugin_shows_its_options_and_capabilities(cli):
    (aer,) = cli("backends aer --json")
    assert {one["name"]: one["default"] for one in aer["options"]}["method"] == "automatic"
    assert aer["capabilities"]["exact_qubits"] > 0
    assert [one["kind"] for one in cli("backends native --json")] == ["gate", "anneal"]
    assert "CPU | GPU" in cli("backends aer").stdout


def test_a_metered_plugin_is_not_asked_for_its_capabilities(cli, monkeypatch):
    monkeypatch.setattr("hybridsdk_ibm.IbmBackend.check", lambda self: None)
    monkeypatch.setattr("hybridsdk_ibm.IbmBackend.capabilities", property(lambda self: 1 / 0))
    (ibm,) = cli("backends ibm --json")
    assert (ibm["available"], ibm["billing"]["metered"], ibm["capabilities"]) == (True, True, None)
