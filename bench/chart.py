"""Draws the benchmark's times as bars, in SVG."""

from html import escape

LABELS, BARS, WIDTH, ROW, TOP = 130, 400, 680, 40, 34
OURS, THEIRS = "#1a7f64", "#aab2bb"


def bar(y: int, share: float, colour: str, words: str) -> str:
    end = LABELS + BARS * share
    return (
        f'<rect x="{LABELS}" y="{y}" width="{end - LABELS:.0f}" height="14" fill="{colour}"/>'
        f'<text x="{end + 6:.0f}" y="{y + 11}">{escape(words)}</text>'
    )


def draw(title: str, jobs: dict[str, tuple[float, str, float]]) -> str:
    """Each job has planish's seconds, the fastest peer, and that peer's seconds."""
    longest, height = max(max(ours, theirs) for ours, _, theirs in jobs.values()), TOP + ROW * len(jobs)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        ' font-family="sans-serif" font-size="12" fill="#24292f">',
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        f'<text x="10" y="20" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (name, (ours, peer, theirs)) in enumerate(jobs.items()):
        y = TOP + ROW * row
        lines += [
            f'<text x="{LABELS - 10}" y="{y + 19}" text-anchor="end">{escape(name)}</text>',
            bar(y, ours / longest, OURS, f"planish {ours:.2f} s, {theirs / ours:.1f}x"),
            bar(y + 16, theirs / longest, THEIRS, f"{peer} {theirs:.2f} s"),
        ]
    return "\n".join([*lines, "</svg>\n"])
