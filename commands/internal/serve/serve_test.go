package serve

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
)

// timeout is far above the linear time of these inputs, and far below their quadratic time.
const timeout = 20 * time.Second

// An endlessLine is read in chunks of a page, as from a pipe.
type endlessLine struct{ deadline time.Time }

func (l endlessLine) Read(buffer []byte) (int, error) {
	if time.Now().After(l.deadline) {
		return 0, errors.New("deadline exceeded")
	}
	return copy(buffer, bytes.Repeat([]byte("x"), 4096)), nil
}

func TestLongLineIsRejectedInLinearTime(t *testing.T) {
	err := Serve(endlessLine{deadline: time.Now().Add(timeout)}, io.Discard)
	if !errors.Is(err, ErrRequestTooLong) {
		t.Errorf("got %v, expected ErrRequestTooLong", err)
	}
}

type testReply struct {
	Error    string
	Protocol int
	Params   map[string]float64
}

// getLastReply serves the requests, and decodes the reply to the last one.
func getLastReply(t *testing.T, requests ...string) (reply testReply) {
	t.Helper()
	var output bytes.Buffer
	if err := Serve(strings.NewReader(strings.Join(requests, "\n")), &output); err != nil {
		t.Fatal(err)
	}
	lines := bytes.Split(output.Bytes(), []byte("\n"))
	if err := json.Unmarshal(lines[len(requests)-1], &reply); err != nil {
		t.Fatal(err)
	}
	return reply
}

// joinEntries formats each index below count, and joins the results with commas.
func joinEntries(format string, count int) string {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(entries, ",")
}

func TestManyChoicesAreParsedInLinearTime(t *testing.T) {
	start := time.Now()
	reply := getLastReply(t, `{"start": {"params": {"a": [`+joinEntries("%d", 50_000)+`]}}}`)
	if elapsed := time.Since(start); reply.Protocol != protocolVersion || elapsed > timeout {
		t.Errorf("got %+v after %v", reply, elapsed)
	}
}

func TestOversizedRequestGetsErrorWithLimit(t *testing.T) {
	for request, limit := range map[string]int{
		`{"start": {"params": {` + joinEntries(`"p%d": "0:1"`, maxParamCount+1) + `}}}`: maxParamCount,
		`{"adjust": {"lambda": {` + joinEntries(`"p%d": 0`, maxParamCount+1) + `}}}`:    maxParamCount,
		`{"learn": {"rows": [` + joinEntries(`{"c%d": 1}`, 8000) + `]}}`:                maxCellCount,
	} {
		if reply := getLastReply(t, request); !strings.Contains(reply.Error, fmt.Sprint("limit is ", limit)) {
			t.Errorf("%.30s got %+v, expected the limit %d", request, reply, limit)
		}
	}
}

func TestGridIsProposedByValue(t *testing.T) {
	reply := getLastReply(t, `{"start": {"params": {"width": {"min": 16, "max": 80, "step": 16}}}}`, `{"ask": {}}`)
	if reply.Params["width"] != 48 {
		t.Errorf("got %+v, expected the centre, 48", reply)
	}
}
