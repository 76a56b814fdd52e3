// Package serve implements docs/protocol.md, for programs that run their own trainings.
//
// The client stores the trials. A server holds no state that a client cannot resend, so a
// client can save a search, or recover from an interruption, on its own.
package serve

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"example.org/tunereg/internal/external"
)

const (
	// protocolVersion changes only when a valid request would get another meaning.
	protocolVersion = 1
	// maxRequestBytes is the maximum length of a request line, including its line ending.
	maxRequestBytes = 256 << 20
	// maxParamCount bounds the work per trial, which is quadratic in the parameter count.
	maxParamCount = 1000
)

// ErrRequestTooLong is returned by Serve for a line of more than maxRequestBytes.
var ErrRequestTooLong = fmt.Errorf("a request line exceeds the limit of %d MiB", maxRequestBytes>>20)

// Serve writes one reply line for each request line, until EOF. An invalid request gets
// an error reply, and does not change the server's state.
func Serve(requests io.Reader, replies io.Writer) error {
	// A bufio.Scanner would rescan a long line after every read, in quadratic time.
	limited := &io.LimitedReader{R: requests}
	reader := bufio.NewReader(limited)
	encoder := json.NewEncoder(replies)
	encoder.SetEscapeHTML(false)

	var s server
	for {
		limited.N = maxRequestBytes + 1
		line, readErr := reader.ReadBytes('\n')
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		if len(line) > maxRequestBytes {
			return ErrRequestTooLong
		}
		// Some clients write a byte-order mark.
		if line = bytes.Trim(line, " \t\r\n\uFEFF"); len(line) > 0 {
			reply, err := s.dispatchRequest(line)
			if err != nil {
				reply = map[string]string{"error": err.Error()}
			}
			if err := encoder.Encode(reply); err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		}
	}
}

// A server holds the most recently started search, if any.
type server struct{ search *search }

func (s *server) dispatchRequest(line []byte) (any, error) {
	var request map[string]json.RawMessage
	if err := json.Unmarshal(external.QuoteBareWords(line), &request); err != nil || len(request) != 1 {
		return nil, errors.New(`a request must be a JSON object with one key, such as {"ask": {}}`)
	}
	name := slices.Collect(maps.Keys(request))[0]
	body := request[name]

	if s.search == nil && slices.Contains([]string{"ask", "tell", "result", "verify"}, name) {
		return nil, fmt.Errorf("%s requires a preceding start request", name)
	}
	switch name {
	case "start":
		return callHandler(body, s.handleStart)
	case "ask":
		return callHandler(body, s.search.handleAsk)
	case "tell":
		return callHandler(body, s.search.handleTell)
	case "result":
		return callHandler(body, s.search.handleResult)
	case "verify":
		return callHandler(body, s.search.handleVerify)
	case "adjust":
		return callHandler(body, handleAdjust)
	case "learn":
		return callHandler(body, handleLearn)
	}
	return nil, fmt.Errorf("unknown request %q: expected start, ask, tell, result, verify, adjust or learn", name)
}

// callHandler rejects unknown fields, so that a misspelled one is not ignored.
func callHandler[Request, Reply any](body json.RawMessage, handler func(Request) (Reply, error)) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	var request Request
	err := decoder.Decode(&request)
	if typeErr, isTypeErr := errors.AsType[*json.UnmarshalTypeError](err); isTypeErr {
		field := typeErr.Field[strings.LastIndex(typeErr.Field, ".")+1:]
		return nil, fmt.Errorf("invalid %s: JSON %s", cmp.Or(field, "request"), typeErr.Value)
	} else if err != nil {
		return nil, err
	}
	return handler(request)
}

// unquoteValue returns the content of a JSON string, and any other value verbatim.
func unquoteValue(value json.RawMessage) string {
	var unquoted string
	if json.Unmarshal(value, &unquoted) != nil {
		return string(value)
	}
	return unquoted
}
