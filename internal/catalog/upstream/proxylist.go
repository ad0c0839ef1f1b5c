package upstream

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/mod/module"
)

// proxy is one entry of GOPROXY.
type proxy struct {
	url *url.URL
	// skipOnAnyError is set before a "|". Before a "," the next proxy is tried only for what this one lacks.
	skipOnAnyError bool
}

// String leaves out all but the host, because a token may be the user name, or in the path or the query.
func (p proxy) String() string {
	if p.url.Scheme == "file" {
		return "file://" + p.url.Path
	}
	return p.url.Scheme + "://" + p.url.Host
}

var listEntry = regexp.MustCompile(`([^,|]*)([,|]?)`)

// proxies reads the settings as the go tool does. Going to the repository itself would need git, so
// "direct" ends the list just as "off" does.
func (s Settings) proxies(m Module) ([]proxy, error) {
	const advice = "set GOPROXY to a Go module proxy for this command"
	if module.MatchPrefixPatterns(cmp.Or(s.GONOPROXY, s.GOPRIVATE), m.Path) {
		return nil, fmt.Errorf("GONOPROXY or GOPRIVATE keeps %s from every proxy; set GONOPROXY=none for this command", m.Path)
	}
	var list []proxy
	for _, match := range listEntry.FindAllStringSubmatch(s.GOPROXY, -1) {
		switch entry, separator := strings.TrimSpace(match[1]), match[2]; entry {
		case "":
		case "off", "direct":
			if len(list) == 0 {
				return nil, fmt.Errorf("GOPROXY is %q, and releases are read only through a proxy; %s", entry, advice)
			}
			return list, nil
		default:
			address, err := parseProxyURL(entry)
			if err != nil {
				return nil, fmt.Errorf("entry %d of GOPROXY %w", len(list)+1, err)
			}
			list = append(list, proxy{url: address, skipOnAnyError: separator == "|"})
		}
	}
	if len(list) == 0 {
		return nil, errors.New("GOPROXY lists no proxy; " + advice)
	}
	return list, nil
}

// parseProxyURL never quotes the entry, which may hold credentials.
func parseProxyURL(entry string) (*url.URL, error) {
	if strings.ContainsAny(entry, ".:/") && !strings.Contains(entry, ":/") && !strings.HasPrefix(entry, "/") {
		entry = "https://" + entry
	}
	address, err := url.Parse(entry)
	switch {
	case err == nil && address.Scheme == "file":
		if (address.Host != "" && address.Host != "localhost") || address.Path == "" {
			return nil, errors.New("is not an absolute path such as file:///srv/modules")
		}
	// With a bare "/" or "#" in a password, its first part would pass for the host.
	case err != nil, address.User == nil && strings.Contains(entry, "@"):
		return nil, errors.New("is not a valid URL; percent-encode any punctuation in its credentials")
	case address.Host == "", address.Scheme != "https" && address.Scheme != "http":
		return nil, errors.New("is not an https://, http:// or file:// URL")
	case address.Scheme == "http" && address.User != nil:
		return nil, errors.New("would send credentials in the clear; use https://")
	}
	return address, nil
}
