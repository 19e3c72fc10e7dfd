"""The benchmark's count of FLOPs, against PyTorch's where no work can be left out."""

import torch
import transformers
import useful_work
from torch.utils.flop_counter import FlopCounterMode

TOKENS, TARGETS = 11, 7


def counted_flops(model, labels):
    ids = torch.ones(1, TOKENS, dtype=torch.long)
    with FlopCounterMode(display=False) as counter:
        model(input_ids=ids, labels=torch.ones(1, labels, dtype=torch.long)).loss.backward()
    return counter.get_total_flops()


def test_an_encoder_with_a_target_at_every_token():
    config = transformers.DistilBertConfig(
        vocab_size=50, dim=16, hidden_dim=24, n_layers=3, n_heads=2, attn_implementation="eager"
    )
    products = useful_work.encoder_products(config, TOKENS, TOKENS, head=16 * (16 + 50))
    assert 6 * products == counted_flops(transformers.DistilBertForMaskedLM(config), TOKENS)


def test_t5_but_for_the_attention_that_its_decoder_masks():
    sizes = {"d_model": 16, "d_ff": 20, "d_kv": 4, "num_heads": 3, "num_decoder_layers": 2}
    config = transformers.T5Config(
        vocab_size=50, decoder_start_token_id=0, attn_implementation="eager", **sizes
    )
    masked_pairs = TARGETS * (TARGETS - 1) // 2
    masked = config.num_decoder_layers * masked_pairs * 2 * config.num_heads * config.d_kv
    products = useful_work.t5_products(config, TOKENS, TARGETS) + masked
    assert 6 * products == counted_flops(transformers.T5ForConditionalGeneration(config), TARGETS)
