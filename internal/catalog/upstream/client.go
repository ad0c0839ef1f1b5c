package upstream

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
)

// Limits on one request. A module's zip file has 1 to 3 MiB.
const (
	maxListBytes = 1 << 20
	maxZipBytes  = 64 << 20
	maxRedirects = 10
	// requestTimeout allows for a proxy that must first fetch the release itself.
	requestTimeout = 2 * time.Minute
)

// ErrUnavailable says that the proxies answered, but lack or withhold what was asked for.
var ErrUnavailable = errors.New("not available")

// Client reads one module through Go module proxies, without the go tool.
type Client struct {
	module  Module
	proxies []proxy
	http    *http.Client
}

// NewClient checks the settings, and contacts nobody yet.
func NewClient(settings Settings, module Module) (*Client, error) {
	proxies, err := settings.proxies(module)
	if err != nil {
		return nil, err
	}
	return &Client{module: module, proxies: proxies, http: &http.Client{Timeout: requestTimeout, CheckRedirect: checkRedirect}}, nil
}

// String names the proxies, without credentials.
func (c *Client) String() string {
	return strings.Join(lo.Map(c.proxies, func(p proxy, _ int) string { return p.String() }), ", ")
}

// Tags lists the module's versions, as the first proxy that knows the module gives them.
func (c *Client) Tags(ctx context.Context) (tags []string, err error) {
	err = c.get(ctx, "list", maxListBytes, func(list []byte) error {
		for line := range strings.Lines(string(list)) {
			// A timestamp may follow the version.
			tag, _, _ := strings.Cut(strings.TrimSpace(line), " ")
			if _, err := catalog.ParseVersion(tag); err == nil {
				tags = append(tags, tag)
			}
		}
		if len(tags) == 0 {
			return errors.New("the answer lists no version, so it may be a sign-in page or not a Go module proxy")
		}
		return nil
	})
	return tags, err
}

// Download reads one release.
func (c *Client) Download(ctx context.Context, version catalog.Version) (release Release, err error) {
	err = c.get(ctx, version.String()+".zip", maxZipBytes, func(data []byte) error {
		archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return fmt.Errorf("the download is truncated or not a module: %w", err)
		}
		release, err = c.module.Read(archive, version)
		return err
	})
	return release, err
}

// notServed is an answer that a file will not be served, as opposed to a failure to answer.
type notServed struct {
	reason string
	// absent is for 404 and 410. After any other refusal, a "," does not lead on to the next proxy.
	absent bool
}

func (r notServed) Error() string { return r.reason }

// get tries the proxies in turn, until one has a file that decode accepts.
func (c *Client) get(ctx context.Context, name string, limit int, decode func([]byte) error) error {
	var answers []string
	noneServes := true
	for _, p := range c.proxies {
		data, err := c.read(ctx, p.url.JoinPath(c.module.Path, "@v", name), limit)
		if err == nil {
			err = decode(data)
		}
		if err == nil || ctx.Err() != nil {
			return context.Cause(ctx)
		}
		answers = append(answers, fmt.Sprintf("%s: %v", p, err))
		answer, withheld := errors.AsType[notServed](err)
		noneServes = noneServes && withheld
		if !answer.absent && !p.skipOnAnyError {
			break
		}
	}
	if noneServes {
		return fmt.Errorf("%w from %s", ErrUnavailable, strings.Join(answers, "; "))
	}
	return errors.New(strings.Join(answers, "; "))
}

func (c *Client) read(ctx context.Context, address *url.URL, limit int) ([]byte, error) {
	body, err := c.open(ctx, address)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("the answer is larger than %d MiB", limit>>20)
	}
	return data, err
}

func (c *Client) open(ctx context.Context, address *url.URL) (io.ReadCloser, error) {
	if address.Scheme == "file" {
		return openFile(address.Path)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	// The body is left out, since error pages tend to quote the request.
	_ = response.Body.Close()
	status := fmt.Sprintf("%d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch response.StatusCode {
	case http.StatusNotFound, http.StatusGone:
		return nil, notServed{reason: status, absent: true}
	case http.StatusForbidden, http.StatusUnavailableForLegalReasons:
		return nil, notServed{reason: status}
	case http.StatusUnauthorized:
		return nil, errors.New(status + "; GOPROXY takes credentials as https://USER:PASSWORD@HOST")
	default:
		return nil, errors.New(status)
	}
}

func openFile(urlPath string) (io.ReadCloser, error) {
	// On Windows, file:///C:/modules has the path /C:/modules.
	if rest := strings.TrimPrefix(urlPath, "/"); filepath.VolumeName(rest) != "" {
		urlPath = rest
	}
	file, err := os.Open(filepath.FromSlash(urlPath)) //nolint:gosec // the user names the folder
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notServed{reason: "no such file", absent: true}
	}
	return file, err
}

// withoutURL unwraps a url.Error, which quotes the address and any token in it.
func withoutURL(err error) error { return cmp.Or(errors.Unwrap(err), err) }

func checkRedirect(next *http.Request, via []*http.Request) error {
	// The referrer would carry a token in the proxy's path to another host.
	next.Header.Del("Referer")
	switch {
	case len(via) > maxRedirects:
		return fmt.Errorf("more than %d redirects", maxRedirects)
	case via[0].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("it redirects from https:// to an insecure address")
	default:
		return nil
	}
}
