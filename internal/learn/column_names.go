package learn

import (
	"regexp"
	"strings"
)

// compileWordPattern matches a key that has any of the patterns as a whole word. Keys are in
// lower case, so those that camel case joins to others need a \w* before them.
func compileWordPattern(patterns string) *regexp.Regexp {
	return regexp.MustCompile(`(^|[^a-z])(` + strings.Join(strings.Fields(patterns), "|") + `)s?($|[^a-z])`)
}

// accuracyPatterns match the metrics that are maximised.
const accuracyPatterns = `(val|test|train)?acc \w*accuracy \w*auc auroc f1 precision recall top_?[15] r2 bleu`

var (
	accuracyNames = compileWordPattern(accuracyPatterns)
	// lossNames turn an accuracy's name into a loss's, as in top1_error and 1-auc.
	lossNames    = compileWordPattern(`\w*loss err error neg negative minus ^1-\w+`)
	settingNames = compileWordPattern(`\w*lambda lam lmbda λ alpha \w*decay wd strength coef coeff coefficient
		rate learningrate ratio prob lr momentum batch batchsize config hparam hyperparameter ^params?[._/]\w+`)
	// penaltyNames end the name of a feature, whatever it starts with.
	penaltyNames = regexp.MustCompile(`(penalty|term|feature)$`)
)

// trackerColumns are the usual column names of experiment trackers and training loops.
var trackerColumns = []struct {
	description string
	names       *regexp.Regexp
	// appliesToText is true if such a column identifies an export even if it is not numeric.
	appliesToText bool
}{
	{description: "an id", names: compileWordPattern(`id uuid runid hash commit`), appliesToText: true},
	{description: "a date or time", appliesToText: true, names: compileWordPattern(`date datetime time timestamp created updated
		started finished duration runtime elapsed second minute`)},
	{description: "a counter", names: compileWordPattern(`run trial index idx number \w*epoch \w*step iter iteration fold split
		version unnamed`)},
	{description: "a seed", names: compileWordPattern(`\w*seed random_state`)},
	{description: "a metric", names: compileWordPattern(accuracyPatterns + ` score perplexity ppl error mse rmse mae
		val valid validation test eval grad_norm ^loss$ train_loss`)},
	{description: "a setting", names: settingNames},
}
