package external

import (
	"bytes"
	"slices"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/coprocess"
)

// A tailBuffer keeps the last bytes that are written to it.
type tailBuffer struct {
	limit int
	data  []byte
}

func (t *tailBuffer) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	if len(t.data) > 2*t.limit {
		t.data = slices.Delete(t.data, 0, len(t.data)-t.limit)
	}
	return len(p), nil
}

func (t *tailBuffer) String() string {
	return string(bytes.TrimSpace(t.data[max(0, len(t.data)-t.limit):]))
}

// An outputParser keeps the last observation line that is written to it, since trackers and
// shells print after the trainer's result. An invalid one also replaces the earlier lines,
// which describe unfinished models.
type outputParser struct {
	report *Report
	err    error

	line        []byte
	isTruncated bool
	// lastLine is the start of the last line that is not blank.
	lastLine []byte
}

// Write also ends a line at a carriage return, as progress bars do.
func (p *outputParser) Write(data []byte) (int, error) {
	for _, b := range data {
		switch {
		case b == '\n' || b == '\r':
			p.endLine()
		case len(p.line) < coprocess.MaxLineBytes:
			p.line = append(p.line, b)
		default:
			p.isTruncated = true
		}
	}
	return len(data), nil
}

func (p *outputParser) endLine() {
	const maxQuotedBytes = 1 << 10
	text, isTruncated := bytes.TrimSpace(p.line), p.isTruncated
	p.line, p.isTruncated = p.line[:0], false
	if len(text) == 0 {
		return
	}
	p.lastLine = append(p.lastLine[:0], text[:min(len(text), maxQuotedBytes)]...)
	if text[0] != '{' {
		return
	}
	if isTruncated {
		p.report, p.err = nil, coprocess.ErrLineTooLong
	} else if report, err := parseReport(text); report != nil || err != nil {
		p.report, p.err = report, err
	}
}

// buildObservation is called after the last Write.
func (p *outputParser) buildObservation(params []Param) core.Observation {
	const example = `{"validation_loss": 0.3, "training_loss": 0.1, "features": {"l2": 0.02}}`
	p.endLine()
	switch {
	case p.err != nil:
		return newFailuref("printed %v", p.err)
	case p.report != nil:
		model, err := p.report.ToObservation(params)
		if err != nil {
			return newFailuref("printed %v", err)
		}
		return model
	case p.lastLine == nil:
		return newFailuref("printed nothing on its standard output")
	}
	return newFailuref("printed no line of JSON like %s; its last line was %.200q", example, p.lastLine)
}
