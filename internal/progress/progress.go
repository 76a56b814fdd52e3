// Package progress shows the progress of a long job: as a bar on a terminal,
// and as occasional log lines on any other writer.
package progress

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"example.org/tunereg/internal/printable"
)

// The first log line is written after initialInterval. The interval then
// doubles up to maxInterval, so that short jobs log nothing and long ones
// little.
const (
	initialInterval = 5 * time.Second
	maxInterval     = 2 * time.Minute
)

// A Bar counts finished units of work. It is safe for concurrent use.
type Bar struct {
	terminal *progressbar.ProgressBar // nil when writing to a log

	w     io.Writer
	label string
	total int
	now   func() time.Time

	mu            sync.Mutex
	done          int
	started, last time.Time
	interval      time.Duration
}

// New starts a bar for total units of work. If total is not positive, the
// amount is unknown and no time left is shown.
func New(w io.Writer, label string, total int) *Bar {
	if printable.IsTerminal(w) {
		if total <= 0 {
			total = -1
		}
		return &Bar{terminal: progressbar.NewOptions(total,
			progressbar.OptionSetWriter(w),
			progressbar.OptionSetDescription(label),
			progressbar.OptionSetWidth(24),
			progressbar.OptionShowCount(),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetSpinnerChangeInterval(0),
			progressbar.OptionSetRenderBlankState(true),
			progressbar.OptionClearOnFinish(),
		)}
	}
	return newLogBar(w, label, total, time.Now)
}

func newLogBar(w io.Writer, label string, total int, now func() time.Time) *Bar {
	started := now()
	return &Bar{w: w, label: label, total: total, now: now, started: started, last: started, interval: initialInterval}
}

// Add records that n more units are finished.
func (b *Bar) Add(n int) {
	if b.terminal != nil {
		_ = b.terminal.Add(n) // a display that fails must not stop the work
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.done += n
	now := b.now()
	// The first 2% of the units give no reliable rate.
	if b.done <= b.total/50 || b.done == b.total || now.Sub(b.last) < b.interval {
		return
	}
	b.last, b.interval = now, min(2*b.interval, maxInterval)
	if b.done > b.total {
		fmt.Fprintf(b.w, "%s: %d\n", b.label, b.done)
		return
	}
	left := now.Sub(b.started).Seconds() * float64(b.total-b.done) / float64(b.done)
	fmt.Fprintf(b.w, "%s: %d of %d (%d%%), about %v left\n",
		b.label, b.done, b.total, 100*b.done/b.total, time.Duration(left+0.5)*time.Second)
}

// Close clears the bar from the terminal. A log that has shown progress gets a
// last line with the elapsed time.
func (b *Bar) Close() {
	if b.terminal != nil {
		_ = b.terminal.Clear()
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.interval > initialInterval {
		fmt.Fprintf(b.w, "%s: %d in %v\n", b.label, b.done, b.now().Sub(b.started).Round(time.Second))
	}
}
