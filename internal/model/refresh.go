package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"charm.land/catwalk/pkg/catwalk"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"belay/internal/atomicfile"
)

// CatalogueURL is where the catalogue's makers publish it.
const CatalogueURL = "https://catwalk.charm.land/v2/providers"

const (
	maxCatalogue   = 16 << 20 // bytes
	refreshTimeout = time.Minute
)

// Refresh stores the catalogue from a URL or a file at [Options.Catalogue], and returns the
// number of its models. If it fails, the stored one stays.
func Refresh(ctx context.Context, o Options, source string) (models int, err error) {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	web := newHTTPClient(o)
	web.CheckRedirect = nil // Nothing secret is sent.
	defer web.CloseIdleConnections()

	body, err := openSource(ctx, web, source)
	if err != nil {
		return 0, fmt.Errorf("cannot get the catalogue: %w", err)
	}
	defer body.Close()
	fresh, err := decodeCatalogue(body)
	if err != nil {
		return 0, fmt.Errorf("%s %w", source, err)
	}
	for _, entry := range fresh {
		models += len(entry.Models)
	}

	content, _ := json.Marshal(fresh) // It came from JSON.
	return models, atomicfile.WriteWithFolder(o.Catalogue, content)
}

func openSource(ctx context.Context, web *http.Client, source string) (io.ReadCloser, error) {
	if !strings.Contains(source, "://") {
		return os.Open(source)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, source, nil)
	if err != nil {
		return nil, err
	}
	res, err := web.Do(req)
	if err != nil {
		return nil, err
	}
	if res.StatusCode != http.StatusOK {
		res.Body.Close()
		return nil, fmt.Errorf("%s answered %d", req.URL.Host, res.StatusCode)
	}
	return res.Body, nil
}

// decodeCatalogue reads a catalogue. Its error is a sentence without a subject.
func decodeCatalogue(r io.ReadCloser) (catalogue, error) {
	var c catalogue
	text := transform.NewReader(http.MaxBytesReader(nil, r, maxCatalogue), unicode.BOMOverride(transform.Nop))
	if err := json.NewDecoder(text).Decode(&c); err != nil {
		return nil, fmt.Errorf("is not a catalogue in catwalk's format, of at most %d MB (%w)", maxCatalogue>>20, err)
	}
	if !slices.ContainsFunc(c, func(entry catwalk.Provider) bool { return entry.ID != "" && len(entry.Models) > 0 }) {
		return nil, errors.New("lists no models")
	}
	for _, entry := range c {
		m, bad := first(entry.Models, func(m catwalk.Model) bool {
			return min(m.CostPer1MIn, m.CostPer1MOut, float64(m.ContextWindow), float64(m.DefaultMaxTokens)) < 0
		})
		if bad {
			return nil, fmt.Errorf("gives %q a price or a size below zero", m.ID)
		}
	}
	return c, nil
}

// loadCatalogue returns the refreshed catalogue at path, if there is one, before the
// built-in one. With an error, it returns the built-in one alone.
func loadCatalogue(path string) (catalogue, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return builtIn(), nil
	}
	if err != nil {
		return builtIn(), err
	}
	defer file.Close()
	fresh, err := decodeCatalogue(file)
	if err != nil {
		return builtIn(), fmt.Errorf("%s %w", path, err)
	}
	return slices.Concat(withoutKnownErrors(fresh), builtIn()), nil
}

// withoutKnownErrors removes the models that have one of the [corrections], if a refreshed
// catalogue only repeats the prices that were corrected.
func withoutKnownErrors(fresh catalogue) catalogue {
	corrected := corrections()
	uncorrected := builtIn()[len(corrected):]
	for i, entry := range fresh {
		fresh[i].Models = slices.DeleteFunc(entry.Models, func(m catwalk.Model) bool {
			if _, ok := corrected.at(entry.ID, m.ID); !ok {
				return false
			}
			old, _ := uncorrected.at(entry.ID, m.ID)
			return old.price != nil && old.price.in == m.CostPer1MIn && old.price.out == m.CostPer1MOut
		})
	}
	return fresh
}
