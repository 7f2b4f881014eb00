"""DeepSpeed ZeRO through Trainer. The runner starts this once for each of two ranks."""

from __future__ import annotations

import deepspeed
import torch
from accelerate import PartialState
from transformers import Trainer, TrainingArguments

from .case import Case, expect
from .checks import flat, weights_of
from .fixtures.checkpoints import Checkpoint
from .fixtures.runs import ROWS, labelled, plain_sgd
from .parallel import backend, expect_update, join_ranks, plain_update
from .spelling import configured_state_option


def _join_ranks(case: Case) -> None:
    join_ranks(case)
    # This optional CPU op takes a minute to compile, and gloo does the same job.
    getattr(deepspeed.ops, "__compatible_ops__", {})["deepspeed_shm_comm"] = False
    PartialState(backend=backend(case))


def _train(case: Case, stage: int) -> None:
    checkpoint = Checkpoint(case)
    plain = checkpoint.load()
    before = flat(weights_of(plain))
    expected = plain_update(plain, torch.tensor(ROWS[:4]), learning_rate=0.1)

    _join_ranks(case)
    config = {
        "zero_optimization": {
            "stage": stage,
            "reduce_bucket_size": 10_000,
            "allgather_bucket_size": 10_000,
            "stage3_prefetch_bucket_size": 10_000,
            "stage3_param_persistence_threshold": 0,
        },
        "zero_allow_untested_optimizer": True,
        "train_batch_size": "auto",
        "train_micro_batch_size_per_gpu": "auto",
        "gradient_accumulation_steps": "auto",
        "gradient_clipping": "auto",
    }
    # use_cpu=True would silently swap DeepSpeed for plain DDP on older stacks.
    arguments = TrainingArguments(
        **plain_sgd(case, batch=1, accumulation=2, use_cpu=False, deepspeed=config),
        **configured_state_option(),
    )
    model = checkpoint.auto.from_pretrained(str(checkpoint.folder), **checkpoint.remote)
    trainer = Trainer(model=model, args=arguments, train_dataset=labelled(ROWS[:4]))
    trainer.train()

    engine = trainer.model_wrapped
    expect(isinstance(engine, deepspeed.DeepSpeedEngine), "Trainer ran without a DeepSpeed engine")
    expect(engine.zero_optimization_stage() == stage, "the engine ran another ZeRO stage")
    with deepspeed.zero.GatheredParameters(list(model.parameters())):
        after = flat(weights_of(model))
    expect_update(before, after, expected)


def stage_2(case: Case) -> None:
    _train(case, 2)


def stage_3(case: Case) -> None:
    _train(case, 3)
