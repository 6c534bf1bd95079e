"""Draw a campaign's report, with the page.html, style.css and figures.mplstyle in this folder."""

import sys
from pathlib import Path

from mixfield.workflow import InputError, draw_report

if __name__ == "__main__":
    campaign, page, processes = sys.argv[1:]
    try:
        draw_report(campaign, Path(page), templates=Path(__file__).parent, processes=int(processes))
    except InputError as error:
        sys.exit(f"error: {error}")
