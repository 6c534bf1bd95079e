import sys
from pathlib import Path

from mixfield.campaign.config import Campaign
from mixfield.report.page import write_page

if __name__ == "__main__":
    write_page(
        Campaign.model_validate_json(sys.argv[1]), Path(sys.argv[2]), Path(__file__).parent, int(sys.argv[3])
    )
