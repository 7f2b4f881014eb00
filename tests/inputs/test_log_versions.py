import pytest

from hf_compat.inputs.logs import stated

NAMES = {"torch": "torch", "pytorch": "torch"}


@pytest.mark.parametrize(
    "line",
    [
        "torch==2.6.0",
        "torch              2.6.0+cu124",
        "- PyTorch version (GPU?): 2.6.0+cu124 (True)",
        "[INFO] torch.__version__ = 2.6.0",
        "O^O/ \\_/ \\    Torch: 2.6.0+cu124. CUDA: 7.5.",
        "[INFO] torch info: version=2.6.0, git-hash=unknown",
        '{"event": "start", "torch": "2.6.0"}',
        "Successfully installed sympy-1.13.1 torch-2.6.0",
        "Requirement already satisfied: torch>=2.0.0 in ./lib (from peft==0.14.0) (2.6.0)",
        "vllm 0.4.0 requires torch==2.1.2, but you have torch 2.6.0 which is incompatible.",
    ],
)
def test_a_statement_of_what_is_installed_is_read(line):
    assert stated(f"step 1\n{line}\nstep 2", NAMES) == {"torch": "2.6.0"}


@pytest.mark.parametrize(
    "line",
    [
        "Try pip install torch==2.6.0",
        "This changed in PyTorch 2.6.0.",
        "Found existing installation: torch 2.6.0",
        " - torch==2.6.0",
        "torch>=2.6.0",
        "torch==2.6.0.dev20250101",
        "my-torch==2.6.0",
    ],
)
def test_a_wish_or_the_past_is_not(line):
    assert stated(line, NAMES) == {}
