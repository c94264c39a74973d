"""Weights by name, and the runtimes that load them."""

from pathlib import Path

SHIPPED = Path(__file__).with_name("default")
SHIPPED_TOKENS, SHIPPED_CALIBRATION = SHIPPED.with_name("tokens"), SHIPPED.with_name("adaptive")

SIGLIP_BASE = "google/siglip2-base-patch16-224"
SIGLIP_SO400M = "google/siglip2-so400m-patch14-384"
SMOLVLM_SMALL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
SMOLVLM_MEDIUM = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
DEFAULT_CAPTIONER = SMOLVLM_MEDIUM
MOBILECLIP = "fastvit_mci0.apple_mclip2_dfndr2b"
PARAKEET = "nvidia/parakeet-tdt-0.6b-v3"
SENTENCE_ENCODER = "ibm-granite/granite-embedding-107m-multilingual"
