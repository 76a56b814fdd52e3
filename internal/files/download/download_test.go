package download

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
)

const content = "the whole file"

func sendContent(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, content) }

func sendLoginPage(w http.ResponseWriter, _ *http.Request) {
	fmt.Fprint(w, "<html>Sign in to the Wi-Fi</html>")
}

func sendTruncated(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	fmt.Fprint(w, content[:3])
}

func sendAndStall(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, content[:3])
	w.(http.Flusher).Flush()
	<-r.Context().Done()
}

func sendStatus(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

// startServer uses one handler for each request, and then repeats the last.
func startServer(t *testing.T, handlers ...http.HandlerFunc) (Cache, File, *atomic.Int32) {
	t.Helper()
	requests := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handlers[min(int(requests.Add(1)), len(handlers))-1](w, r)
	}))
	t.Cleanup(server.Close)
	cache := Cache{Dir: t.TempDir(), Log: io.Discard, InitialBackoff: time.Millisecond, IdleTimeout: time.Minute}
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	file := File{Name: "file", URL: server.URL, Size: int64(len(content)), SHA256: sum, ManualHint: "pass it as --file"}
	return cache, file, requests
}

func mustGet(t *testing.T, cache Cache, file File) string {
	t.Helper()
	path, err := cache.Get(t.Context(), file)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(path); string(got) != content {
		t.Fatalf("got %q, %v", got, err)
	}
	return path
}

func TestDownloadsOnceUnlessTheCopyIsCorrupt(t *testing.T) {
	cache, file, requests := startServer(t, sendContent)
	mustGet(t, cache, file)
	path := mustGet(t, cache, file)
	if requests.Load() != 1 {
		t.Errorf("%d requests for one file", requests.Load())
	}
	if err := os.WriteFile(path, []byte("the whole fill"), 0o644); err != nil {
		t.Fatal(err)
	}
	mustGet(t, cache, file)
}

func TestRetries(t *testing.T) {
	cache, file, _ := startServer(t, sendStatus(http.StatusServiceUnavailable), sendTruncated, sendLoginPage, sendContent)
	mustGet(t, cache, file)
}

func TestFailureHasAHintAndLeavesNoInvalidFile(t *testing.T) {
	for cause, test := range map[string]struct {
		handler  http.HandlerFunc
		requests int32
	}{
		"404 Not Found":     {sendStatus(http.StatusNotFound), 1},
		"429":               {sendStatus(http.StatusTooManyRequests), maxAttempts},
		"SHA-256":           {sendLoginPage, maxAttempts},
		"unexpected EOF":    {sendTruncated, 1 + maxAttempts}, // the first request makes progress
		"retry delay of 1h": {sendTooManyRequests("Retry-After", "3600"), 1},
	} {
		cache, file, requests := startServer(t, test.handler)
		_, err := cache.Get(t.Context(), file)
		for _, expected := range []string{cause, file.URL, filepath.Join(cache.Dir, file.Name), file.ManualHint} {
			if err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("error %v does not contain %q", err, expected)
			}
		}
		if _, err := os.Stat(filepath.Join(cache.Dir, file.Name)); err == nil || requests.Load() != test.requests {
			t.Errorf("%s: after %d requests, looking for the file gives %v", cause, requests.Load(), err)
		}
	}
}

func TestIdleTimeout(t *testing.T) {
	cache, file, _ := startServer(t, sendAndStall)
	cache.IdleTimeout = 20 * time.Millisecond
	if _, err := cache.Get(t.Context(), file); !errors.Is(err, errIdleTimeout) {
		t.Errorf("got %v", err)
	}
}

func TestStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cache, file, requests := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		cancel()
		sendAndStall(w, r)
	})
	if _, err := cache.Get(ctx, file); !errors.Is(err, context.Canceled) || requests.Load() != 1 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func sendTooManyRequests(header, value string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(header, value)
		w.WriteHeader(http.StatusTooManyRequests)
	}
}

func TestWaitsForTheRequestedRetryDelay(t *testing.T) {
	for name, value := range map[string]string{"Retry-After": "1", "RateLimit": `"resolvers";r=0;t=1`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cache, file, _ := startServer(t, sendTooManyRequests(name, value), sendContent)
			started := time.Now()
			mustGet(t, cache, file)
			if elapsed := time.Since(started); elapsed < time.Second {
				t.Errorf("retried after %v, expected at least 1s", elapsed)
			}
		})
	}
}

func TestParseRetryDelay(t *testing.T) {
	for _, c := range []struct {
		header  http.Header
		seconds time.Duration
	}{
		{http.Header{}, 0},
		{http.Header{"Ratelimit": {`"api";r=0;t=55`}}, 55},
		{http.Header{"Ratelimit": {`"resolvers";r=2997;t=213`}}, 0},
		{http.Header{"Ratelimit": {`"api"; t=8; r=0, "pages";r=3;t=90`, `"resolvers";r=0;t=2`}}, 8},
		{http.Header{"Ratelimit": {`"api";r=0;t=soon`}}, 0},
		{http.Header{"Ratelimit": {`"api";r=0;t=55`}, "Retry-After": {"30"}}, 30},
	} {
		if delay := parseRetryDelay(c.header); delay != c.seconds*time.Second {
			t.Errorf("%v: got %v, expected %v", c.header, delay, c.seconds*time.Second)
		}
	}
	inOneHour := time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
	if delay := parseRetryDelay(http.Header{"Retry-After": {inOneHour}}); delay < 50*time.Minute || delay > time.Hour {
		t.Errorf("Retry-After %s: got %v", inOneHour, delay)
	}
}

// sendTwoBytes honours a Range header, and closes the connection after two bytes.
func sendTwoBytes(w http.ResponseWriter, r *http.Request) {
	recorder := httptest.NewRecorder()
	http.ServeContent(recorder, r, "", time.Time{}, strings.NewReader(content))
	w.Header().Set("Content-Length", fmt.Sprint(recorder.Body.Len()))
	w.WriteHeader(recorder.Code)
	_, _ = w.Write(recorder.Body.Next(2))
}

func TestResumesWhileRequestsMakeProgress(t *testing.T) {
	cache, file, requests := startServer(t, sendTwoBytes)
	mustGet(t, cache, file)
	if got := int(requests.Load()); got != len(content)/2 {
		t.Errorf("%d requests for %d bytes", got, len(content))
	}
}

func TestResumesAnEarlierCommandsDownload(t *testing.T) {
	cache, file, requests := startServer(t, sendTruncated, sendStatus(http.StatusNotFound), sendTwoBytes)
	if _, err := cache.Get(t.Context(), file); err == nil {
		t.Fatal("the first download did not fail")
	}
	mustGet(t, cache, file)
	if got := requests.Load(); got != 2+6 { // 11 bytes were left
		t.Errorf("%d requests", got)
	}
}

func TestRecoversFromAnyPartialFile(t *testing.T) {
	sendRange := func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}
	for _, part := range []string{"the w", "wrong", content, content + " and more"} {
		for _, handler := range []http.HandlerFunc{sendRange, sendContent} {
			cache, file, _ := startServer(t, handler)
			if err := os.WriteFile(filepath.Join(cache.Dir, "file.part"), []byte(part), 0o644); err != nil {
				t.Fatal(err)
			}
			mustGet(t, cache, file)
		}
	}
}

func TestConcurrentCallsDownloadOnce(t *testing.T) {
	cache, file, requests := startServer(t, sendContent)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if _, err := cache.Get(t.Context(), file); err != nil {
				t.Error(err)
			}
		})
	}
	if group.Wait(); requests.Load() != 1 {
		t.Errorf("%d requests", requests.Load())
	}
}

func compressGzip(content []byte) []byte {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, _ = w.Write(content)
	_ = w.Close()
	return compressed.Bytes()
}

func TestContentEncodingGzip(t *testing.T) {
	plain := []byte(content)
	archive := compressGzip(plain)
	for name, c := range map[string]struct{ file, sent []byte }{
		"a .gz file as it is":          {archive, archive},
		"a .gz file compressed again":  {archive, compressGzip(archive)},
		"a plain file compressed once": {plain, archive},
	} {
		cache, file, _ := startServer(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(c.sent)
		})
		file.Size, file.SHA256 = int64(len(c.file)), fmt.Sprintf("%x", sha256.Sum256(c.file))
		path, err := cache.Get(t.Context(), file)
		if got, _ := os.ReadFile(path); !bytes.Equal(got, c.file) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestTokenIsSentOnlyToTheEndpoint(t *testing.T) {
	seen := make(chan string, 8)
	recordRequests := func(server string, handler http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			seen <- server + " " + r.URL.Path + " " + r.Header.Get("Authorization")
			handler.ServeHTTP(w, r)
		}
	}
	_, stored, _ := startServer(t, recordRequests("storage", http.HandlerFunc(sendContent)))
	_, file, _ := startServer(t,
		recordRequests("mirror", http.RedirectHandler("/moved", http.StatusFound)),
		recordRequests("mirror", http.RedirectHandler(stored.URL+"/blob", http.StatusFound)))
	t.Setenv("HF_ENDPOINT", file.URL+"/hub/")
	t.Setenv("HF_TOKEN", "made-up\n")
	cache := UserCache()
	cache.Dir = t.TempDir()
	file.URL = publicHub + "/model/weights"
	if from, err := cache.Hub.resolveSource(file.URL); err != nil || from.url.Hostname() != "127.0.0.1" {
		t.Fatalf("the download would leave this machine: %v, %v", from, err)
	}
	mustGet(t, cache, file)
	stored.Name = "not from the hub"
	mustGet(t, cache, stored)

	close(seen)
	var got []string
	for request := range seen {
		got = append(got, request)
	}
	expected := []string{
		"mirror /hub/model/weights Bearer made-up", "mirror /moved Bearer made-up", "storage /blob ", "storage / ",
	}
	if !slices.Equal(got, expected) {
		t.Errorf("the servers saw %q", got)
	}
}

func TestAnEndpointNeedsItsScheme(t *testing.T) {
	if _, err := (Hub{Endpoint: "mirror"}).resolveSource(publicHub + "/file"); err == nil {
		t.Error("no error")
	}
}
