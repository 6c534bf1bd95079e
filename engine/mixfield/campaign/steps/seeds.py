"""Seeds follow from names, so that adding work to a campaign changes no existing number."""

import hashlib
import json


def seed_for(campaign_seed: int, *names: str | int) -> int:
    """48 bits of the SHA-256 of the seed and the names, which a spreadsheet holds exactly."""
    digest = hashlib.sha256(json.dumps([campaign_seed, *names]).encode()).digest()
    return int.from_bytes(digest[:6], "big")
