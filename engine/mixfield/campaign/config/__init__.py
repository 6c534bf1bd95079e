"""A campaign's config: its keys, its sweeps and its checks."""

from mixfield.campaign.config.campaign import Arm, Campaign, Scaling, Study

__all__ = ["Arm", "Campaign", "Scaling", "Study"]
