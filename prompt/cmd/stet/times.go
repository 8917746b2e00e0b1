package main

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/stet/stet/internal/jsonx"
)

// timeInText matches a date that starts with its year, and a time of day with any zone.
var timeInText = regexp.MustCompile(`(\d{4})[-/](\d\d)[-/](\d\d)[T ](\d\d:\d\d:\d\d(?:[.,]\d+)?)(?: ?([+-]\d\d)(?::?(\d\d))?\b)?`)

// timeIn returns the first time in a text, or zero. A time with no zone is taken as UTC.
func timeIn(text string) time.Time {
	const near = 256
	m := timeInText.FindStringSubmatch(text[:min(len(text), near)])
	if m == nil {
		return time.Time{}
	}
	zone := "Z"
	if m[5] != "" {
		zone = m[5] + ":" + cmp.Or(m[6], "00")
	}
	t, _ := time.Parse(time.RFC3339, strings.Join(m[1:4], "-")+"T"+strings.Replace(m[4], ",", ".", 1)+zone) // zero if it is no time
	return t
}

// timeOf reads a time as text, or as seconds or a smaller unit since 1970.
func timeOf(v jsonx.Value) time.Time {
	const latest = 1e10 // seconds, in the year 2286
	if v == "" || v.IsObject() || v.IsArray() {
		return time.Time{}
	}
	seconds, err := strconv.ParseFloat(cmp.Or(v.Str(), string(v)), 64)
	if err != nil || !(seconds > 0 && seconds < latest*1e9) {
		return timeIn(v.Str())
	}
	for seconds >= latest {
		seconds /= 1000
	}
	return time.UnixMilli(int64(seconds*1000 + 0.5)).UTC()
}
