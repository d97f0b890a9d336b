import html
import json
import re

import plotly.graph_objects as go


def figures(response):
    """Return a page's figures by name, once Plotly's own validators have accepted each."""
    found = {}
    for name, source in re.findall(r'data-figure="([\w-]+)"[^>]*>([^<]*)<', response.text):
        source = html.unescape(source)
        go.Figure(json.loads(re.sub(r"var\(--[\w-]+\)", "red", source)))
        found[name] = json.loads(source)
    return found


def words(response):
    """Return a page's text without its markup and figures."""
    visible = re.sub(r"<div hidden data-figure.*?</div>", "", response.text)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", visible)).split())
