package download

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// parseRetryDelay returns the delay that a response requests before the next attempt, or 0.
func parseRetryDelay(header http.Header) time.Duration {
	retryAfter := header.Get("Retry-After")
	if delay, ok := parseSeconds(retryAfter); ok {
		return delay
	}
	if date, err := http.ParseTime(retryAfter); err == nil {
		return time.Until(date)
	}

	var delay time.Duration
	for quota := range strings.SplitSeq(strings.Join(header.Values("RateLimit"), ","), ",") {
		delay = max(delay, parseQuotaReset(quota))
	}
	return delay
}

// parseQuotaReset reads one item of a RateLimit header, such as "resolvers";r=0;t=55, where
// r counts the remaining requests and t the seconds until the reset. The Hugging Face Hub
// sends it with every response, so only an exhausted quota means a delay.
func parseQuotaReset(quota string) time.Duration {
	parameters := strings.Fields(strings.ReplaceAll(quota, ";", " "))
	if !slices.Contains(parameters, "r=0") {
		return 0
	}
	for _, parameter := range parameters {
		if seconds, isReset := strings.CutPrefix(parameter, "t="); isReset {
			delay, _ := parseSeconds(seconds)
			return delay
		}
	}
	return 0
}

func parseSeconds(text string) (delay time.Duration, ok bool) {
	seconds, err := strconv.ParseUint(text, 10, 32)
	return time.Duration(seconds) * time.Second, err == nil
}
