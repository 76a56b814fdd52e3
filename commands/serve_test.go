package commands_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.org/tunereg/internal/toy"
)

type object = map[string]any

// sendRequests sends requests to a new server, and returns its replies.
func sendRequests(t *testing.T, requests ...string) []object {
	t.Helper()
	var stdout, stderr bytes.Buffer
	stdin := strings.NewReader(strings.Join(requests, "\n"))
	if status := newApp(toy.Config{}).Run(t.Context(), []string{"serve"}, stdin, &stdout, &stderr); status != 0 {
		t.Fatalf("status %d: %s", status, &stderr)
	}
	var replies []object
	for line := range strings.Lines(stdout.String()) {
		replies = append(replies, decodeObject(t, line))
	}
	if len(replies) != len(requests) {
		t.Fatalf("%d requests got the replies %v", len(requests), replies)
	}
	return replies
}

func decodeObject(t *testing.T, text string) (decoded object) {
	t.Helper()
	requireNoError(t, json.Unmarshal([]byte(text), &decoded))
	return decoded
}

func encodeRequest(t *testing.T, name string, body any) string {
	t.Helper()
	line, err := json.Marshal(object{name: body})
	requireNoError(t, err)
	return string(line)
}

// trainMixed fails for sgd with depth > 4, and diverges for l2 < 0.4.
func trainMixed(params object) object {
	l2, depth := params["l2"].(float64), params["depth"].(float64)
	if params["optimizer"] == "sgd" && depth > 4 {
		return object{"failure": "crashed"}
	}
	if l2 < 0.4 {
		return object{"validation_loss": "NaN"}
	}
	model := toy.Shrinker{Ideal: []float64{2}, Cubic: 0.25}.Train([]float64{l2})
	return object{
		"validation_loss": model.ValidationLoss + 0.1*math.Abs(depth-3) + 0.2,
		"training_loss":   model.TrainingLoss + 0.1,
		"features":        object{"l2": model.Features[0]},
	}
}

// runMixedTrainer takes its parameters as one JSON object.
func runMixedTrainer(args []string) {
	var params object
	if err := json.Unmarshal([]byte(args[0]), &params); err != nil {
		panic(err)
	}
	result := trainMixed(params)
	if result["failure"] != nil {
		os.Exit(1)
	}
	_ = json.NewEncoder(os.Stdout).Encode(result)
}

func TestServeProposesSameTrialsAsTune(t *testing.T) {
	const budget = 16
	self := enterTempDir(t)
	failures, divergences := 0, 0
	for seed := range 2 {
		line := fmt.Sprintf("tune --seed %d --budget %d --param l2=0.3:100:log", seed, budget)
		tuned := runCommand(t, line+" --param optimizer=sgd,adam --param depth=2:8:int --",
			self, "mixed trainer", `{"l2":{l2},"depth":{depth},"optimizer":"{optimizer}"}`)
		if tuned.status != 0 {
			t.Fatalf("%+v", tuned)
		}
		const header = "trial,origin,validation_loss,training_loss,failure,lambda_depth,lambda_l2,lambda_optimizer"
		assertContains(t, string(readFile(t, "results/latest/tuning.csv")), header)

		space := object{"l2": "0.3:100:log", "optimizer": []string{"sgd", "adam"}, "depth": "2:8:int"}
		var trials []object
		for _, row := range readTrials(t, "results/latest") {
			// Half of the trials come with start and splitIndex by tell, which must make no difference.
			splitIndex := len(trials) / 2
			requests := []string{encodeRequest(t, "start", object{"params": space, "seed": seed, "trials": trials[:splitIndex]})}
			for _, trial := range trials[splitIndex:] {
				requests = append(requests, encodeRequest(t, "tell", trial))
			}
			trial := sendRequests(t, append(requests, `{"ask": {}}`)...)[len(requests)]
			params := trial["params"].(object)

			expected := decodeObject(t, fmt.Sprintf(`{"depth":%s,"l2":%s,"optimizer":%q}`, row[5], row[6], row[7]))
			if !maps.Equal(params, expected) || trial["origin"] != row[1] {
				t.Fatalf("seed %d: serve proposes %v, but tune made %v", seed, trial, row)
			}
			maps.Copy(trial, trainMixed(params))
			trials = append(trials, trial)
			if trial["failure"] != nil {
				failures++
			} else if trial["validation_loss"] == "NaN" {
				divergences++
			}
		}
		if len(trials) != budget {
			t.Errorf("tune made %d trials", len(trials))
		}
	}
	if failures == 0 || divergences == 0 {
		t.Errorf("the searches met %d failures and %d divergences", failures, divergences)
	}
}

// TestProtocolDocExampleMatchesServer does not compare the values that the tuner chooses.
func TestProtocolDocExampleMatchesServer(t *testing.T) {
	page := string(readFile(t, "../docs/protocol.md"))
	var requests, documented []string
	for _, exchange := range regexp.MustCompile(`(?m)^> (.*)\n< (.*)$`).FindAllStringSubmatch(page, -1) {
		requests = append(requests, exchange[1])
		documented = append(documented, exchange[2])
	}
	if len(requests) < 7 {
		t.Fatalf("found only the requests %q", requests)
	}
	for i, reply := range sendRequests(t, requests...) {
		expected := decodeObject(t, documented[i])
		same := slices.Equal(slices.Sorted(maps.Keys(reply)), slices.Sorted(maps.Keys(expected)))
		for _, key := range []string{"protocol", "error", "best", "reproduced", "selected_row", "advice"} {
			same = same && fmt.Sprint(reply[key]) == fmt.Sprint(expected[key])
		}
		if !same {
			t.Errorf("%s gets %v, but the page shows %s", requests[i], reply, documented[i])
		}
	}
}

const startL2 = `{"start": {"params": {"l2": "0.1:10:log"}}}`

func TestInvalidRequestReturnsErrorAndKeepsState(t *testing.T) {
	for request, expected := range map[string]string{
		`ask`:                       "one key",
		`{"ask": {}, "tell": {}}`:   "one key",
		`{"guess": {}}`:             `unknown request "guess"`,
		`{"ask": {"open": []}}`:     `unknown field "open"`,
		`{"start": {"seed": -1}}`:   "invalid seed: JSON number -1",
		`{"start": {"params": {}}}`: "params is empty",
		`{"learn": {}}`:             "rows is empty",

		`{"start": {"params": {"a": "0:1:log"}}}`:                                    "a: the range",
		`{"start": {"params": {"a": [1]}}}`:                                          "a: expected at least 2 choices",
		`{"start": {"params": {"a": [1, 1.0]}}}`:                                     "duplicate choice",
		`{"start": {"params": {"a": "0:1"}, "trials": [{}]}}`:                        "trial 1 of 1",
		`{"ask": {"pending": [{}]}}`:                                                 "no value of l2",
		`{"tell": {"params": {"l2": 1}}}`:                                            "no number for validation_loss",
		`{"tell": {"params": {"l2": 1, "l1": 1}, "validation_loss": 1}}`:             `unknown parameter "l1"`,
		`{"tell": {"params": {"l2": 1}, "validation_loss": 1, "features": {"a":1}}}`: "no number for training_loss",
		`{"adjust": {"lambda": {"l2": 0}, "features": {"L2": 1}}}`:                   "expected those of lambda",
		`{"start": {"params": {"a": {"min": 1, "max": 2}}}}`:                         "a: a grid requires",
		`{"verify": {"saved": {"validation_loss": 1}}}`:                              "repeated:",
	} {
		replies := sendRequests(t, startL2, `{"ask": {}}`, request, `{"ask": {}}`)
		assertContains(t, fmt.Sprint(replies[2]["error"]), expected)
		if fmt.Sprint(replies[1]) != fmt.Sprint(replies[3]) {
			t.Errorf("after %s, the answer %v became %v", request, replies[1], replies[3])
		}
	}
	assertContains(t, fmt.Sprint(sendRequests(t, `{"ask": {}}`)), "ask requires a preceding start")
}

func TestOutOfRangeTrialKeepsItsIndex(t *testing.T) {
	replies := sendRequests(t, "\uFEFF"+startL2+"\r\n",
		`{"tell": {"params": {"l2": 50}, "validation_loss": 0.1}}`,
		`{"tell": {"params": {"l2": 1}, "validation_loss": NaN}}`,
		`{"result": {}}`,
		`{"tell": {"params": {"l2": 2}, "validation_loss": 0.3}}`,
		`{"result": {}}`)
	assertContains(t, fmt.Sprint(replies[1]["notes"]), "l2 is out of range")
	if replies[3]["best"] != nil || replies[5]["best"] != 2.0 {
		t.Errorf("got %v", replies)
	}
}

func TestMisspelledFeatureInLaterTrialGetsNote(t *testing.T) {
	const tell = `{"tell": {"params": {"l2": %d}, "validation_loss": 2, "training_loss": 1, "features": {%q: 1}}}`
	replies := sendRequests(t, startL2, fmt.Sprintf(tell, 1, "l2"), fmt.Sprintf(tell, 2, "l2"), fmt.Sprintf(tell, 3, "12"))
	assertContains(t, fmt.Sprint(replies[3]["notes"]), `"12" has no parameter`)
}
