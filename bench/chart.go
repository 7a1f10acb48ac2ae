package main

import (
	"bytes"
	"fmt"
	"html"
	"math"
)

// bar is how many times better one figure is than kube-apiserver's.
type bar struct {
	name  string
	ratio float64
}

// drawChart returns an SVG with a logarithmic axis, from 1 to 1000.
func drawChart(bars []bar) []byte {
	const labels, perDecade, decades, row, top = 420, 130, 3, 22, 50
	width, height := labels+decades*perDecade+50, top+row*len(bars)+10
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`+"\n", width, height)
	fmt.Fprintf(&svg, `<rect width="100%%" height="100%%" fill="#fff"/><text x="%d" y="18" font-weight="bold">Times better than kube-apiserver on etcd</text>`+"\n", labels)
	for decade := range decades + 1 {
		fmt.Fprintf(&svg, `<path d="M%d %dV%d" stroke="#ccc"/><text x="%[1]d" y="%[4]d" text-anchor="middle" fill="#555">%[5]g×</text>`+"\n",
			labels+decade*perDecade, top-6, height-6, top-12, math.Pow10(decade))
	}
	for i, b := range bars {
		y, length := top+i*row, max(0, math.Log10(b.ratio))*perDecade
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labels-8, y+12, html.EscapeString(b.name))
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.0f" height="16" fill="#2b6a9b"/><text x="%.0f" y="%d">%.1f</text>`+"\n", labels, y, length, labels+length+4, y+12, b.ratio)
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}
