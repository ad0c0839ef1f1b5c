package scale_test

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/samber/lo"
)

// pair is a time and its baseline from the same run.
type pair struct{ measured, baseline time.Duration }

func (p pair) String() string {
	return fmt.Sprintf("%.2fx (%s / %s)", float64(p.measured)/float64(p.baseline), rounded(p.measured), rounded(p.baseline))
}

func medians(measured, baseline []time.Duration) pair {
	return pair{quantile(measured, 0.5), quantile(baseline, 0.5)}
}

func rounded(d time.Duration) time.Duration {
	if d > time.Second {
		return d.Round(10 * time.Millisecond)
	}
	return d.Round(100 * time.Microsecond)
}

// ratioOverRounds divides each round's time by that round's baseline. It gives the geometric mean, and
// the range of two standard errors around it, which says whether there were enough rounds.
func ratioOverRounds(measured, baseline []time.Duration) string {
	logs := lo.ZipBy2(measured, baseline, func(m, b time.Duration) float64 { return math.Log(float64(m) / float64(b)) })
	mean, n := lo.Mean(logs), float64(len(logs))
	variance := lo.SumBy(logs, func(x float64) float64 { return (x - mean) * (x - mean) }) / (n - 1)
	margin := 2 * math.Sqrt(variance/n)
	return fmt.Sprintf("%.2fx (%.2f to %.2f; medians %s / %s)", math.Exp(mean), math.Exp(mean-margin), math.Exp(mean+margin),
		rounded(quantile(measured, 0.5)), rounded(quantile(baseline, 0.5)))
}

func quantile(times []time.Duration, q float64) time.Duration {
	return slices.Sorted(slices.Values(times))[int(q*float64(len(times)))]
}
