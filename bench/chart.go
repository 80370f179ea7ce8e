package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// chart draws the ratios as SVG: bars from level with the peer, on a
// logarithmic scale, with a tick at each target.
func chart(results []result) string {
	const (
		width, rowHeight, top = 760, 20, 34
		level, perDoubling    = 380, 70.0
		least, most           = 0.25, 32.0
	)
	x := func(ratio float64) float64 { return level + perDoubling*math.Log2(min(max(ratio, least), most)) }

	var bars strings.Builder
	y := top
	for _, r := range results {
		if r.Ratio == nil {
			continue
		}
		colour := "#2a7f62"
		if *r.Ratio < 1 {
			colour = "#c2453d"
		}
		end := x(*r.Ratio)
		fmt.Fprintf(&bars, `<text x="8" y="%d">%s</text><text x="228" y="%[1]d" text-anchor="end">%.2[3]f</text>`, y+14, html.EscapeString(r.Name), *r.Ratio)
		fmt.Fprintf(&bars, `<rect x="%.0f" y="%d" width="%.0f" height="12" fill="%s"/>`, min(level, end), y+4, math.Abs(end-level), colour)
		if r.Target > 0 {
			fmt.Fprintf(&bars, `<rect x="%.0f" y="%d" width="2" height="18"/>`, x(r.Target)-1, y+1)
		}
		bars.WriteByte('\n')
		y += rowHeight
	}

	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">`+"\n", width, y+8)
	svg.WriteString(`<rect width="100%" height="100%" fill="#fff"/><text x="8" y="22" font-weight="bold">Ratio to the peer</text>` + "\n")
	for ratio := least; ratio <= most; ratio *= 2 {
		fmt.Fprintf(&svg, `<path d="M%.0f %dV%d" stroke="#ccc"/><text x="%.0[1]f" y="22" text-anchor="middle">%[4]g×</text>`+"\n", x(ratio), top-4, y, ratio)
	}
	return svg.String() + bars.String() + "</svg>\n"
}
