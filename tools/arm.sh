#!/bin/sh
# Runs the kernels and the shipped bundles here and as a Pi 4 with Bookworm would, under qemu-user, and compares.
# debootstrap needs root, once. Delete .venv/arm to start afresh.
set -eu
cd "$(dirname "$0")/.."
arm=$PWD/.venv/arm

tools/setup.sh apt debootstrap qemu-user-static
if [ ! -d "$arm/root" ]; then
    # Only unpacked: running the packages' scripts would need a handler for ARM programs in the kernel.
    debootstrap --arch arm64 --variant minbase --include python3 --download-only bookworm "$arm/debs" >/dev/null
    for package in "$arm"/debs/var/cache/apt/archives/*.deb; do dpkg -x "$package" "$arm/unpacking"; done
    mv "$arm/unpacking" "$arm/root"
fi
# qemu would show the host's /proc/cpuinfo, which misleads numba and crashes ONNX Runtime.
mkdir -p "$arm/root/proc"
for core in $(seq 0 $(($(nproc --all) - 1))); do
    printf '%s\t: %s\n' processor "$core" Features 'fp asimd evtstrm crc32 cpuid' 'CPU implementer' 0x41 \
        'CPU architecture' 8 'CPU variant' 0x0 'CPU part' 0xd08 'CPU revision' 3
    echo
done >"$arm/root/proc/cpuinfo"
.venv/bin/uv pip install --quiet --target "$arm/wheels" --python-version 3.11 \
    --python-platform aarch64-manylinux_2_36 --constraint systemd/bookworm.lock --requirements pyproject.toml

.venv/bin/python -m benchmarks.portability record "$arm/trials"
.venv/bin/python -m benchmarks.portability compute "$arm/trials" "$arm/here.npz"
NUMBA_CACHE_DIR=$arm/kernels PYTHONPATH=edge:tools:$arm/wheels PYTHONPYCACHEPREFIX=$arm/bytecode OPENBLAS_NUM_THREADS=1 \
    env -u OPENBLAS_CORETYPE qemu-aarch64-static -cpu cortex-a72 -L "$arm/root" "$arm/root/usr/bin/python3.11" -s \
    -m benchmarks.portability compute "$arm/trials" "$arm/arm.npz"
.venv/bin/python -m benchmarks.portability compare "$arm/here.npz" "$arm/arm.npz"
