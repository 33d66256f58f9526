"""python -m benchmarks.judges.local_model [llama-server's flags]

Serves a very small chat model on 127.0.0.1:8080, to test the judges' protocol. It is far too small to judge.
It needs llama.cpp's `llama-server` on the PATH, and the `local-model` extra.
"""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

REPOSITORY = "HuggingFaceTB/SmolLM2-360M-Instruct"
ALIAS = "smollm2"


def _tensors(folder: Path) -> Iterator[tuple[str, Any]]:
    from safetensors import deserialize

    for name, tensor in sorted(deserialize((folder / "model.safetensors").read_bytes())):
        # NumPy has no bfloat16, which is the upper half of a float32.
        widened = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
        yield name, widened.view(np.float32).reshape(tensor["shape"])


def _convert(folder: Path, target: Path) -> None:
    """Left as float32, which is the quickest in builds of llama.cpp that use no AVX."""
    import gguf

    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    vocabulary, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in _tensors(folder):
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the two halves of each rotary head
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def model_file() -> Path:
    """Downloaded and converted once."""
    from huggingface_hub import hf_hub_download

    cache = Path(os.environ.get("ATLAS_CACHE") or user_cache_path("agent-atlas", appauthor=False))
    target = cache / f"{Path(REPOSITORY).name}.gguf"
    if not target.exists():
        files = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
        *_, weights = (Path(hf_hub_download(REPOSITORY, name)) for name in files)
        cache.mkdir(parents=True, exist_ok=True)
        _convert(weights.parent, target.with_suffix(".part"))
        target.with_suffix(".part").replace(target)
    return target


def main() -> None:
    if not (server := shutil.which("llama-server")):
        sys.exit("llama-server is not on the PATH. Install llama.cpp; Homebrew and conda-forge both have it.")
    try:
        model = model_file()
    except ImportError as error:
        sys.exit(f"{error.name} is missing. Install it with: pip install -e '.[local-model]'")
    template = Path(__file__).with_name("chat_template.jinja")
    flags = ["--alias", ALIAS, "--host", "127.0.0.1", "--port", "8080", "--ctx-size", "8192", "--parallel", "1"]
    os.execv(
        server, [server, "-m", str(model), "--jinja", "--chat-template-file", str(template), *flags, *sys.argv[1:]]
    )


if __name__ == "__main__":
    main()
