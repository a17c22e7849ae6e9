"""Simulates a circuit at many parameter rows, one independent block at a time."""

import functools
import math
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import psutil
from cachetools import LRUCache
from qiskit import QuantumCircuit
from qiskit.circuit import ClassicalRegister

from hybridsdk.plugin import (
    Bits,
    ChainShortcut,
    Complexes,
    Floats,
    ForkSafeLock,
    HybridError,
    SampleRequest,
    Seeds,
    StateRequest,
    Template,
    Unsuitable,
    after_fork,
    draw_bits,
    mix,
    spans,
    thread_count,
)
from hybridsdk_aer import density
from hybridsdk_aer.blocks import Block, split_blocks
from hybridsdk_aer.network import Network
from hybridsdk_aer.noise import Noise
from hybridsdk_aer.rows import Binds, Rows

DENSE_QUBITS = int(np.log2(psutil.virtual_memory().total / 64))
_LISTED_QUBITS = 20  # the widest outcome whose every probability is computed
_NARROW = 5  # up to here, a density matrix is cheaper than a tensor network
_MAX_OUTCOMES = 2**22  # probabilities held at a time
_PRODUCTS_A_RUN = 32
_MAX_PRODUCT_BYTES = 2**31
_PARENT = os.getpid()


def _renew_executor() -> None:
    """Aer runs every job on one global thread, which a forked child would wait for in vain."""
    if jobs := sys.modules.get("qiskit_aer.jobs.utils"):
        vars(jobs)["DEFAULT_EXECUTOR"] = ThreadPoolExecutor(max_workers=1)


after_fork(_renew_executor)


class Simulator:
    """Aer with a source of noise. `settings` go to `AerSimulator`.

    While none is given, narrow or shallow blocks take faster routes to the same distribution.
    """

    def __init__(self, noise: Noise, **settings: Any) -> None:
        self._noise, self._settings = noise, settings
        self._method = settings.get("method", "automatic")
        self._blocks: LRUCache[Template, list[list[Block]]] = LRUCache(8)
        self._programs: LRUCache[Block, density.DensityProgram] = LRUCache(512)
        self._networks: LRUCache[Block, Network | None] = LRUCache(512)
        self._lock = ForkSafeLock()

    @functools.cached_property
    def aer(self) -> Any:
        from qiskit_aer import AerSimulator

        return AerSimulator(**self._settings)

    def states(self, request: StateRequest) -> Complexes:
        from qiskit_aer.library import SaveStatevector

        rows = Rows(request.circuit, request.values)
        circuit, binds = rows.bindable(request.circuit)
        circuit.append(SaveStatevector(circuit.num_qubits), circuit.qubits)
        data = self._run(circuit, binds, rows.count)
        states = np.array([np.asarray(one["statevector"]) for one in data])
        states *= np.exp(1j * rows.evaluate(request.circuit.global_phase))[:, None]
        return states

    def matrix_products(self, request: ChainShortcut) -> Complexes:
        from qiskit_aer.library import SaveMatrixProductState

        rows, qubits = Rows(request.circuit, request.values), request.circuit.num_qubits
        circuit, binds = rows.bindable(request.circuit)
        circuit.append(SaveMatrixProductState(qubits), circuit.qubits)
        products = np.zeros((rows.count, qubits, 1, 2, 1), dtype=complex)
        for span in spans(rows.count, _PRODUCTS_A_RUN):
            some = {parameter: column[span] for parameter, column in binds.items()}
            data = self._run(circuit, some, span.stop - span.start, method="matrix_product_state")
            for row, one in enumerate(data, span.start):
                gammas, lambdas = one["matrix_product_state"]
                products = _widened(products, max(map(len, lambdas)))
                for qubit, (gamma, weights) in enumerate(zip(gammas, [*lambdas, 1], strict=True)):
                    site = np.stack(gamma, axis=1) * weights
                    products[row, qubit, : site.shape[0], :, : site.shape[2]] = site
        return products

    def sample(self, request: SampleRequest) -> Bits:
        circuit, shots = request.circuit, request.shots
        kinds = [
            (blocks, self._network(blocks[0], shots)) for blocks in self._alike(request.template)
        ]
        bits = np.zeros((len(request.values), shots, circuit.num_clbits), dtype=np.uint8)
        widest = max((blocks[0].measured for blocks, network in kinds if not network), default=0)
        for span in spans(len(bits), max(_MAX_OUTCOMES >> widest, 1)):
            rows = Rows(circuit, request.values[span])
            for blocks, network in kinds:
                chances = None if network else self._probabilities(blocks[0], rows, shots)
                for block in blocks:
                    seeds = mix(request.seeds[span], min(block.readout))
                    if network:
                        part = network.sample(block, rows, shots, seeds)
                    elif chances is None:
                        part = np.array(list(self._shoot(block, rows, shots, seeds)))
                    else:
                        part = _draw(block, chances, shots, seeds)
                    bits[span, :, list(block.readout)] = part
        return bits

    def _alike(self, template: Template) -> list[list[Block]]:
        """The circuit's blocks, with those that one simulation serves listed together."""
        with self._lock:
            if template not in self._blocks:
                kinds: dict[object, list[Block]] = {}
                for block in split_blocks(template.circuit, self._noise):
                    kinds.setdefault(block.identity, []).append(block)
                self._blocks[template] = list(kinds.values())
            return self._blocks[template]

    def _network(self, block: Block, shots: int) -> Network | None:
        """The block as a tensor network, if that is the cheapest way to its shots."""
        if not self._settings and block.width > (_NARROW if block.mixed else _LISTED_QUBITS):
            with self._lock:
                if block not in self._networks:
                    self._networks[block] = Network.of(block)
                network = self._networks[block]
            if network and shots * network.work < _dense_work(block, shots):
                return network
        if block.width > DENSE_QUBITS and self._method == "automatic":
            raise Unsuitable(
                f"the circuit entangles {block.width} qubits and is not shallow, and this machine "
                f"has the memory to simulate {DENSE_QUBITS}"
            )
        return None

    def _probabilities(self, block: Block, rows: Rows, shots: int) -> Floats | None:
        """Each row's distribution before readout, or None where single shots cost less."""
        from qiskit_aer.library import SaveProbabilities

        if block.mixed and not self._settings and block.width <= density.MAX_WIDTH:
            with self._lock:
                if block not in self._programs:
                    self._programs[block] = density.DensityProgram(block)
                program = self._programs[block]
            return program.probabilities(rows)

        method = self._method
        if block.mixed and method != "density_matrix":
            # A density matrix costs as much as 2**width trajectories.
            if method != "automatic" or 2**block.width > shots or 2 * block.width > DENSE_QUBITS:
                return None
            method = "density_matrix"
        elif method == "automatic":
            # If the first row's gates are Clifford, Aer would round every other row's to such.
            method = "statevector"
        if block.measured > _LISTED_QUBITS:
            return None
        circuit, binds = rows.bindable(block.circuit)
        circuit.append(SaveProbabilities(block.measured), range(block.measured))
        # Binding inside the run spares Aer a copy of the circuit for each row.
        inside = (
            {"runtime_parameter_bind_enable": True} if not (block.mixed or self._settings) else {}
        )
        data = self._run(circuit, binds, rows.count, method=method, **inside)
        return np.array([one["probabilities"] for one in data])

    def _shoot(self, block: Block, rows: Rows, shots: int, seeds: Seeds) -> Iterator[Bits]:
        """Each row in a run of its own, since Aer takes one seed a run."""
        circuit, binds = rows.bindable(block.circuit)
        circuit.add_register(ClassicalRegister(block.measured))
        circuit.measure(range(block.measured), range(block.measured))
        for row, seed in enumerate(seeds):
            settings = {"shots": shots, "memory": True, "seed_simulator": int(seed) >> 2}
            own = {parameter: column[row : row + 1] for parameter, column in binds.items()}
            (data,) = self._run(circuit, own, 1, **settings)
            outcomes = np.array([int(word, 16) for word in data["memory"]], dtype=object)
            bits = np.array(outcomes[:, None] >> np.arange(block.measured) & 1, dtype=np.uint8)
            points = np.random.default_rng(seed).random(bits.shape)
            for qubit, confusion in enumerate(block.confusions):
                if confusion is not None:
                    bits[:, qubit] = points[:, qubit] < confusion[bits[:, qubit], 1]
            yield bits[:, list(block.readout.values())]

    def _run(
        self, circuit: QuantumCircuit, binds: Binds, count: int, **settings: Any
    ) -> list[dict[str, Any]]:
        """Aer's data for each of `count` rows."""
        # OpenMP hangs in a forked child whose parent has used it.
        threads = self._settings.get("max_parallel_threads", thread_count())
        settings["max_parallel_threads"] = threads if os.getpid() == _PARENT else 1
        job = self.aer.run(circuit, [binds] if binds else None, **{"shots": 1} | settings)
        if not (result := job.result()).success:
            raise HybridError(f"Aer failed: {result.status}")
        data = [one.data.to_dict() for one in result.results]
        return data if binds else data * count


def _widened(products: Complexes, bond: int) -> Complexes:
    if bond <= products.shape[-1]:
        return products
    size = products.nbytes * (bond / products.shape[-1]) ** 2
    if size > _MAX_PRODUCT_BYTES:
        raise Unsuitable(
            f"{len(products)} matrix product states of bond {bond} take {size / 2**30:.1f} GiB, "
            f"and the limit is {_MAX_PRODUCT_BYTES / 2**30:g}"
        )
    more = (0, bond - products.shape[-1])
    return np.pad(products, [(0, 0), (0, 0), more, (0, 0), more])


def _dense_work(block: Block, shots: int) -> float:
    """About the products that a row takes as a density matrix, or else as state vectors."""
    if block.width > DENSE_QUBITS:
        return math.inf
    if not block.mixed:
        return float(len(block.steps) * 2**block.width)
    if block.width <= density.MAX_WIDTH:
        return float(len(block.steps) * 4**block.width)
    return float(len(block.steps) * shots * 16 * 2**block.width)  # Aer's trajectories


def _draw(block: Block, chances: Floats, shots: int, seeds: Seeds) -> Bits:
    for qubit, confusion in enumerate(block.confusions):
        if confusion is not None:
            chances = density.through(chances, qubit, confusion)
    readout = dict(enumerate(block.readout.values()))
    return draw_bits(chances.clip(0), readout, len(readout), shots, seeds)
