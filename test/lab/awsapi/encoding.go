package awsapi

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// page gives one item to a page, so that a caller who ignores the next token shows.
func page[T any](items []T, token string) (one []T, next string) { return pageOf(1, items, token) }

// pageOf returns the items that a token stands for, and the next token, if any.
func pageOf[T any](size int, items []T, token string) (some []T, next string) {
	i, _ := strconv.Atoi(cmp.Or(token, "0"))
	if i+size < len(items) {
		next = strconv.Itoa(i + size)
	}
	return items[min(i, len(items)):min(i+size, len(items))], next
}

type object = map[string]any

func toJSON(value object) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func element(name string, children ...string) string {
	return "<" + name + ">" + strings.Join(children, "") + "</" + name + ">"
}

// text returns an element with a value, or nothing for an empty string, as AWS leaves those out.
func text[T string | int | bool](name string, value T) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, fmt.Append(nil, value))
	if escaped.Len() == 0 {
		return ""
	}
	return element(name, escaped.String())
}

// each wraps what render makes of every item in an element.
func each[T any](name string, items []T, render func(T) string) string {
	var out strings.Builder
	for _, item := range items {
		out.WriteString(element(name, render(item)))
	}
	return out.String()
}

func timestamp(name string, at time.Time) string { return text(name, at.UTC().Format(time.RFC3339)) }
