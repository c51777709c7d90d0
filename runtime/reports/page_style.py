"""The style of a report's page."""

import base64
import hashlib

STYLE = """
body { margin: 0; background: #fff; color: #1d2433; font: 15px/1.55 system-ui, sans-serif; }
main { max-width: 940px; margin: auto; padding: 40px 24px; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 30px; line-height: 1.2; letter-spacing: -0.01em; }
h2 { margin: 0 0 8px; font-size: 20px; }
section { margin-top: 32px; padding-top: 24px; border-top: 1px solid #e1e5ec; }
.goal { margin: 8px 0 0; color: #667085; font-size: 17px; }
.summary { margin: 20px 0; padding: 14px 18px; background: #f1f5fc; border-radius: 8px; }
figure { margin: 0; break-inside: avoid; }
svg { display: block; max-width: 100%; height: auto; }
.picture { border: 1px solid #e1e5ec; border-radius: 8px; overflow: hidden; }
ul { margin: 8px 0; padding-left: 20px; }
.insights { padding: 0; list-style: none; }
summary { margin-top: 8px; cursor: pointer; }
.notes, summary, footer { color: #667085; font-size: 13px; }
footer { margin-top: 32px; }
dl { display: flex; flex-wrap: wrap; gap: 10px; margin: 14px 0; }
dl div { min-width: 110px; padding: 8px 14px; border: 1px solid #e1e5ec; border-radius: 8px; }
dt { color: #667085; font-size: 13px; }
dd { margin: 0; font-size: 21px; font-weight: 600; }
.charts { display: flex; flex-wrap: wrap; gap: 8px; }
figcaption, caption { padding: 8px 0; font-size: 14px; font-weight: 600; text-align: left; }
.table { margin: 8px 0 12px; overflow-x: auto; }
table { min-width: 440px; border-collapse: collapse; font-size: 14px; overflow-wrap: normal; }
th, td { padding: 5px 14px 5px 8px; border-bottom: 1px solid #e1e5ec; text-align: left; vertical-align: top; }
th { color: #667085; font-weight: 500; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
"""

# Lets a content security policy allow this style and no other.
STYLE_SOURCE = f"'sha256-{base64.b64encode(hashlib.sha256(STYLE.encode()).digest()).decode()}'"
