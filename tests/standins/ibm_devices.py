"""The devices of the IBM stand-in: their descriptions, how long work takes, and its results."""

import functools
import json
import math
from collections import defaultdict
from pathlib import Path

import numpy as np
from ibm_quantum_schemas.common import CompressedTensorModel
from ibm_quantum_schemas.executor import version_2_0 as schema
from qiskit_ibm_runtime import fake_provider
from qiskit_ibm_runtime.fake_provider.executor.broadcast_sample import broadcast_sample
from qiskit_ibm_runtime.utils.backend_converter import convert_to_target
from qiskit_ibm_runtime.utils.backend_decoder import (
    configuration_from_server_data,
    properties_from_server_data,
)

from hybridsdk.plugin import SampleRequest, Template
from hybridsdk_aer import DeviceNoise, Simulator

SNAPSHOTS = Path(fake_provider.__file__).parent / "backends"


@functools.cache
def description(device):
    """The configuration and properties of `ibm_<snapshot>`, or of the noiseless `ibm_ideal`."""
    folder = SNAPSHOTS / ("guadalupe" if device == "ibm_ideal" else device.removeprefix("ibm_"))
    configuration = json.loads(next(folder.glob("conf_*.json")).read_text())
    properties = json.loads(next(folder.glob("props_*.json")).read_text())
    if device == "ibm_ideal":
        for entries in properties["qubits"] + [gate["parameters"] for gate in properties["gates"]]:
            entries[:] = [entry for entry in entries if entry["name"] not in ("T1", "T2")]
            for entry in entries:
                if "error" in entry["name"] or "prob_meas" in entry["name"]:
                    entry["value"] = 0
    named = {"backend_name": device}
    return {"configuration": configuration | named, "properties": properties | named}


@functools.cache
def target(device):
    copy = json.loads(json.dumps(description(device)))  # the decoders change what they are given
    return convert_to_target(
        configuration_from_server_data(copy["configuration"], use_fractional_gates=None),
        properties_from_server_data(copy["properties"], use_fractional_gates=None),
    )


def shape(item):
    """The circuits of a program's item, after broadcasting."""
    if item.item_type == "samplex":
        return tuple(item.shape)
    return np.broadcast_shapes(tuple(item.shape), tuple(item.circuit_arguments.shape[:-1]))


def execution_seconds(device, circuit):
    """One shot by IBM's "Workload usage" guide: a reset, the circuit and the repetition delay."""
    instructions, free_at = target(device), defaultdict(float)

    def duration(name, qubits):
        properties = instructions[name].get(qubits) if name in instructions else None
        return (properties and properties.duration) or 0.0

    for step in circuit.data:
        qubits = tuple(circuit.find_bit(qubit).index for qubit in step.qubits)
        seconds = duration(step.name, qubits)
        if step.name == "delay":
            units = {"dt": instructions.dt, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
            seconds = step.params[0] * units[step.operation.unit]
        free_at.update(dict.fromkeys(qubits, max(free_at[qubit] for qubit in qubits) + seconds))
    microseconds = description(device)["configuration"].get("default_rep_delay", 250)
    return duration("reset", (0,)) + max(free_at.values()) + microseconds / 1e6


def execute(device, program, random):
    """The executor's reply to a program, with the device's noise."""
    items = []
    for circuit, item in zip(program.circuits.to_python(), program.items, strict=True):
        values, results = _arguments(item, random)
        rows = math.prod(shape(item))
        seeds = random.integers(2**63, size=rows, dtype=np.uint64)
        values = values.reshape(rows, circuit.num_parameters).astype(float)
        bits = _simulator(device).sample(
            SampleRequest(Template(circuit), values, program.shots, seeds)
        )
        bits = bits.reshape(*shape(item), program.shots, -1).astype(bool)
        for register in circuit.cregs:
            results[register.name] = bits[..., [circuit.find_bit(bit).index for bit in register]]
        tensors = {name: CompressedTensorModel.from_numpy(one) for name, one in results.items()}
        items.append(schema.QuantumProgramResultItemModel(results=tensors, metadata={}))
    return schema.QuantumProgramResultModel(
        data=items,
        metadata={"chunk_timing": []},
        passthrough_data=program.passthrough_data,
        semantic_role=program.semantic_role,
    ).model_dump_json()


def _arguments(item, random):
    """An item's parameter values, and the bit flips of its twirled measurements."""
    if item.item_type == "circuit":
        return item.circuit_arguments.to_numpy(), {}
    samplex = item.samplex.to_samplex()
    samplex.finalize()
    inputs = samplex.inputs().make_broadcastable()
    for name, tensor in item.samplex_arguments.items():
        inputs[name] = tensor.to_numpy()
    outputs = broadcast_sample(samplex, inputs, shape(item), random)
    return outputs.pop("parameter_values"), outputs


@functools.cache
def _simulator(device):
    return Simulator(DeviceNoise(target(device)))
