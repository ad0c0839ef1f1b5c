// Package text makes words of counts and lists, and makes text from outside safe to show and to paste.
package text

import (
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/duration"
)

// How many names a sentence gives, and how many lines a list has, before "and N more".
const (
	Few  = 3
	Many = 20
)

// Count returns "1 node", "3 policies" or "1,029 types".
func Count(n int, noun string) string { return Number(n) + " " + english.PluralWord(n, noun, "") }

// Plural returns one if n is 1, and otherwise many.
func Plural(n int, one, many string) string { return english.PluralWord(n, one, many) }

// Number returns a count with its thousands separated.
func Number(n int) string { return humanize.Comma(int64(n)) }

// List returns the first limit names, escaped: "a, b and 3 more".
func List(names []string, limit int) string {
	if len(names) <= limit {
		return Escape(strings.Join(names, ", "))
	}
	return Escape(strings.Join(names[:limit], ", ")) + " and " + Number(len(names)-limit) + " more"
}

// Sentences joins the parts that are not empty.
func Sentences(parts ...string) string { return strings.Join(lo.Compact(parts), " ") }

// ListOf is List for the first Few of some items.
func ListOf[T any](items []T, name func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items[:min(len(items), Few)] {
		names[i] = name(item)
	}
	return List(names, Few)
}

// Age says how long ago something was, as kubectl does.
func Age(since, now time.Time) string { return duration.HumanDuration(max(0, now.Sub(since))) }
