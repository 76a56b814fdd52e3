package commands_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"example.org/tunereg/internal/toy"
)

// fakePrograms are the user programs that the test binary simulates, selected by its first
// argument.
var fakePrograms = map[string]func(args []string){
	"trainer":       runFakeTrainer,
	"mixed trainer": runMixedTrainer,
	"tuner":         runFakeTuner,
	"tasks":         runTaskServer,
	"sleeper":       func([]string) { time.Sleep(time.Minute) },
}

// runFakeTrainer takes l2 and, optionally, a learning rate, and then a depth and an optimizer. Its
// regularizer is perfect at l2 = 2. It adds a line to the file "calls", and fails in the mode that
// the file "failure-mode" names.
func runFakeTrainer(args []string) {
	calls := recordCall(args[0])
	failureMode, _ := os.ReadFile("failure-mode")
	l2, _ := strconv.ParseFloat(args[0], 64)
	model := toy.Shrinker{Ideal: []float64{2}}.Train([]float64{l2})
	offset := 0.1
	if len(args) > 1 {
		rate, _ := strconv.ParseFloat(args[1], 64)
		offset += math.Pow(math.Log10(rate)+2, 2) / 10
	}
	if len(args) > 2 {
		depth, err := strconv.Atoi(args[2])
		if err != nil {
			panic(err)
		}
		offset += math.Pow(float64(depth-6), 2)/100 + map[string]float64{"adam": 0, "sgd": 0.05, "rms": 0.1}[args[3]]
	}

	switch failureMode := string(failureMode); {
	case failureMode == "broken", failureMode == "crash" && l2 < 1, failureMode == "memory" && calls > 1:
		fmt.Fprintln(os.Stderr, "out of memory")
		os.Exit(3)
	case failureMode == "hang" && l2 < 1:
		time.Sleep(time.Minute)
	case failureMode == "nan" && l2 < 1, failureMode == "always nan":
		offset = math.NaN()
	case failureMode == "huge" && l2 < 1:
		offset = 1e308
	case failureMode == "edited":
		offset *= 2
	case failureMode == "slow":
		time.Sleep(5 * time.Millisecond)
	case strings.HasPrefix(failureMode, "child"):
		startSleeper(failureMode == "child, waited for")
	}
	fmt.Println("epoch 1")
	fmt.Printf(`{"validation_loss": %v, "training_loss": %v, "features": {"l2": %v}}`+"\n",
		model.ValidationLoss+offset, model.TrainingLoss+offset, model.Features[0])
	fmt.Println("tracker: run finished")
}

func recordCall(value string) int {
	file, err := os.OpenFile("calls", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		panic(err)
	}
	fmt.Fprintln(file, value)
	_ = file.Close()
	return len(readCalls())
}

// readCalls returns the value of l2 in each call of the trainer so far.
func readCalls() []string {
	content, _ := os.ReadFile("calls")
	return strings.Fields(string(content))
}

// startSleeper starts a child that holds the named pipe "alive" open for as long as it lives.
func startSleeper(wait bool) {
	alive, err := os.OpenFile("alive", os.O_WRONLY, 0)
	if err != nil {
		panic(err)
	}
	child := exec.Command(os.Args[0], "sleeper")
	child.Stdout = alive
	if err := child.Start(); err != nil {
		panic(err)
	}
	fmt.Fprintln(alive, "started")
	if wait {
		_ = child.Wait()
	}
}

// runFakeTuner is an outside tuner. After a random point, it halves the last λ.
func runFakeTuner([]string) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var request struct{ Trials []struct{ Lambda []float64 } }
		if err := json.Unmarshal(lines.Bytes(), &request); err != nil {
			panic(err)
		}
		var lambda []float64
		if n := len(request.Trials); n > 0 {
			for _, value := range request.Trials[n-1].Lambda {
				lambda = append(lambda, value/2)
			}
		}
		_ = json.NewEncoder(os.Stdout).Encode(map[string]any{"lambda": lambda})
	}
}
