package external

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/learn"
)

// importRuns reads a table for one parameter.
func importRuns(t *testing.T, text, name, parameter string, columns learn.Columns) (core.History, error) {
	t.Helper()
	params, err := ParseParams(map[string]string{name: parameter})
	if err != nil {
		t.Fatal(err)
	}
	runs, _, err := ReadRuns("-", strings.NewReader(text), columns, params)
	return runs, err
}

func TestCellsMatchCategories(t *testing.T) {
	for _, c := range []struct {
		categories string
		cells      []string
		expected   []float64
	}{
		{"sgd,a,A,-1", []string{"SGD", "A", "a", "'-1", "adam"}, []float64{0, 2, 1, 3}},
		{"4,8", []string{"8.0", "", "4.0", "5.0"}, []float64{1, 0}},
		{"1e-5,1e-4", []string{"0.0001", "1e-05", "0.001"}, []float64{1, 0}},
		{"0.5,0.25", []string{"0,25", "0,50"}, []float64{1, 0}},
		{"auto,2", []string{"2.0", "auto"}, []float64{1, 0}},
		{"balanced,None", []string{"", "balanced"}, []float64{1, 0}},
		{"1.1,1.10", []string{"1.10", "1.1000"}, []float64{1}},
	} {
		text := "params_kind;validation_loss\n" + strings.Join(c.cells, ";1\n") + ";1\n"
		runs, err := importRuns(t, text, "kind", c.categories, learn.Columns{})
		var indices []float64
		for _, run := range runs {
			indices = append(indices, run.Lambda[0])
		}
		if err != nil || !slices.Equal(indices, c.expected) {
			t.Errorf("%q among %s: got %v and %v, expected %v", c.cells, c.categories, indices, err, c.expected)
		}
	}
}

func TestTrackerExports(t *testing.T) {
	for tracker, c := range map[string]struct{ lossColumn, text string }{
		"Optuna": {"", `,number,value,datetime_start,datetime_complete,duration,params_lr,state
0,0,0.34,2027-01-04 10:54:57.118009,2027-01-04 10:54:58.118116,0 days 00:00:01.000107,0.0001,COMPLETE
1,1,0.27,2027-01-04 10:54:58.118139,2027-01-04 10:54:59.118176,0 days 00:00:01.000037,0.7,PRUNED
2,2,0.31,2027-01-04 10:54:59.118194,2027-01-04 10:55:00.118218,0 days 00:00:01.000024,0.1,COMPLETE
3,3,,2027-01-04 10:55:00.118230,,,0.5,RUNNING`},
		"MLflow search_runs": {"metrics.val_loss", `run_id,experiment_id,status,end_time,metrics.val_loss,params.lr,tags.mlflow.runName
a1,0,FINISHED,2027-01-04 10:54:57+00:00,0.34,0.0001,calm-owl-1
b2,0,FINISHED,2027-01-04 10:55:57+00:00,0.31,0.1,bold-elk-2
c3,0,KILLED,2027-01-04 10:56:57+00:00,0.27,0.1,shy-ant-3`},
		"MLflow download": {"val_loss", `Start Time,Duration,Run ID,Name,Source Type,Source Name,User,Status,lr,val_loss
2027-01-04 10:54:57,1.2s,a1,calm-owl-1,LOCAL,train.py,me,FINISHED,0.0001,0.34
2027-01-04 10:55:57,1.1s,b2,bold-elk-2,LOCAL,train.py,me,FAILED,0.7,0.27
2027-01-04 10:56:57,1.3s,c3,shy-ant-3,LOCAL,train.py,me,FINISHED,0.1,0.31`},
		"Weights & Biases": {"val/loss", `"Name","State","Notes","User","Tags","Created","Runtime","Sweep","lr","val/loss"
"dry-sun-1","finished","-","me","","2027-01-04T10:54:57.000Z","12","","0.0001","0.34"
"icy-sea-2","crashed","-","me","","2027-01-04T10:55:57.000Z","3","","0.7","0.27"
"red-fog-3","finished","-","me","a, b","2027-01-04T10:56:57.000Z","12","","0.1","0.31"`},
		"Ray Tune": {"loss", `,loss,timestamp,checkpoint_dir_name,done,training_iteration,trial_id,config/lr,logdir
0,0.34,1799060097,,False,1,5f2e1_00000,0.0001,5f2e1_00000
1,0.31,1799060098,,False,1,5f2e1_00001,0.1,5f2e1_00001`},
	} {
		runs, err := importRuns(t, c.text, "lr", "1e-4:1:log", learn.Columns{ValidationLoss: c.lossColumn})
		var got [][2]float64
		for _, run := range runs {
			got = append(got, [2]float64{run.Lambda[0], run.ValidationLoss})
		}
		if diff := cmp.Diff([][2]float64{{0.0001, 0.34}, {0.1, 0.31}}, got); err != nil || diff != "" {
			t.Errorf("%s: error %v, and (-expected +got):\n%s", tracker, err, diff)
		}
	}
}

func TestAFeatureColumnIsNotReadAsLambda(t *testing.T) {
	const decreasing = "0.26736,0.25,0.25\n0.1,0.82645,0.0082645\n0.76942,0.0082645,0.82645\n"
	const increasing = "0.26736,0.25,0.25\n0.1,0.82645,0.71938\n0.76942,0.0082645,0.0031872\n"
	for text, expected := range map[string]error{
		"validation_loss,training_loss,l2\n" + decreasing:        ErrFeatureColumn,
		"validation_loss,training_loss,lambda_l2\n" + decreasing: nil,
		"validation_loss,training_loss,l2\n" + increasing:        nil,
	} {
		if _, err := importRuns(t, text, "l2", "1e-4:1:log", learn.Columns{}); !errors.Is(err, expected) {
			t.Errorf("%q: got %v, expected %v", text, err, expected)
		}
	}
}
