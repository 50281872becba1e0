"""llama-server on loopback, with a small real model that is converted for it."""

import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def convert(path):
    """Write the model as GGUF, the only format that llama-server reads."""
    import json

    import gguf
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model, tokenizer = (
        AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32),
        AutoTokenizer.from_pretrained(MODEL),
    )
    config, writer = model.config, gguf.GGUFWriter(path, "llama")
    settings = {
        "block_count": config.num_hidden_layers,
        "context_length": config.max_position_embeddings,
        "embedding_length": config.hidden_size,
        "feed_forward_length": config.intermediate_size,
        "head_count": config.num_attention_heads,
        "head_count_kv": config.num_key_value_heads,
        "rope_freq_base": config.rope_parameters["rope_theta"],
        "layer_norm_rms_eps": config.rms_norm_eps,
        "tokenizer_model": "gpt2",
        "tokenizer_pre": "smollm",
        "token_list": tokenizer.convert_ids_to_tokens(range(len(tokenizer))),
        "token_types": [
            gguf.TokenType.CONTROL if id in tokenizer.added_tokens_decoder else gguf.TokenType.NORMAL
            for id in range(len(tokenizer))
        ],
        "token_merges": list(map(" ".join, json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"])),
        "bos_token_id": tokenizer.bos_token_id,
        "eos_token_id": tokenizer.eos_token_id,
        "add_bos_token": False,
        "chat_template": tokenizer.chat_template,
    }
    for name, value in settings.items():
        getattr(writer, f"add_{name}")(value)

    names, head = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers), config.head_dim
    for name, weights in model.named_parameters():
        if (
            "q_proj" in name or "k_proj" in name
        ):  # llama.cpp rotates neighbouring rows, and transformers a head's halves.
            weights = weights.unflatten(0, (-1, 2, head // 2)).transpose(1, 2).flatten(0, 2)
        weights = weights.detach().half() if weights.dim() > 1 else weights.detach()
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def serving(path, *options):
    """Gives the server's address once the model is loaded."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"http://127.0.0.1:{port}"
    command = ["llama-server", "--model", path, "--host", "127.0.0.1", "--port", str(port), "--jinja", *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not _is_ready(address):
                assert server.poll() is None, "llama-server ended before it was ready"
                time.sleep(0.1)
            yield address
        finally:
            server.kill()


def _is_ready(address):
    with suppress(OSError), urllib.request.urlopen(f"{address}/health", timeout=1):
        return True
    return False
