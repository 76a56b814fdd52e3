package download

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"
)

const publicHub = "https://huggingface.co"

// A Hub is the Hugging Face Hub, or a mirror of it.
type Hub struct {
	// Endpoint is the mirror's URL; if empty, the public Hub's.
	Endpoint string
	// Token, if any, is sent to the endpoint and to no other server.
	Token string
}

func readHubEnvironment() Hub {
	return Hub{Endpoint: os.Getenv("HF_ENDPOINT"), Token: strings.TrimSpace(os.Getenv("HF_TOKEN"))}
}

// A source is where a file is fetched from. As a RoundTripper it adds the token
// to each request for its own server, and so not to a redirect to another.
type source struct {
	url   *url.URL
	token string
}

func (h Hub) resolveSource(rawURL string) (source, error) {
	path, onHub := strings.CutPrefix(rawURL, publicHub+"/")
	if !onHub {
		parsed, err := url.Parse(rawURL)
		return source{url: parsed}, err
	}
	endpoint := strings.TrimRight(cmp.Or(h.Endpoint, publicHub), "/")
	parsed, err := url.Parse(endpoint + "/" + path)
	if err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return source{}, errors.New("HF_ENDPOINT must be a URL that begins with https:// or http://")
	}
	return source{url: parsed, token: h.Token}, nil
}

// String redacts any password.
func (s source) String() string { return s.url.Redacted() }

func (s source) RoundTrip(request *http.Request) (*http.Response, error) {
	if s.token != "" && request.URL.Scheme == s.url.Scheme && request.URL.Host == s.url.Host {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	return http.DefaultTransport.RoundTrip(request)
}
