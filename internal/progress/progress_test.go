package progress

import (
	"strings"
	"testing"
	"time"
)

func TestLog(t *testing.T) {
	for _, c := range []struct {
		name         string
		total, steps int
		expected     string
	}{
		{"a short job is silent", 4, 4, ""},
		{"lines grow rarer", 20, 20, "job: 5 of 20 (25%), about 15s left\njob: 15 of 20 (75%), about 5s left\njob: 20 in 20s\n"},
		{"an unknown total", 0, 6, "job: 5\njob: 6 in 6s\n"},
	} {
		var log strings.Builder
		var clock time.Time
		bar := newLogBar(&log, "job", c.total, func() time.Time { return clock })
		for range c.steps {
			clock = clock.Add(time.Second)
			bar.Add(1)
		}
		bar.Close()
		if log.String() != c.expected {
			t.Errorf("%s: got %q, expected %q", c.name, log.String(), c.expected)
		}
	}
}
