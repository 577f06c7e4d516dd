package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxListed    = 500 // the items of one list, and its pages
	quickListing = time.Second
)

var errLongList = fmt.Errorf("is over the limit of %d items and %d MB", maxListed, maxMessage>>20)

// list returns what the server offers. If that changes during the listing, it
// starts over, up to three times in all.
func (c *conn) list(ctx context.Context) (offer Offer, err error) {
	for range 3 {
		c.stale.Store(false)
		c.changed.Store(false)
		offer, err = await(ctx, c, c.readOffer)
		if err != nil || !c.stale.Load() {
			break
		}
	}
	return offer, err
}

func (c *conn) readOffer(ctx context.Context) (Offer, error) {
	opening := c.session.InitializeResult()
	declared := cmp.Or(opening.Capabilities, &sdk.ServerCapabilities{})
	offer := Offer{Server: c.spec.Name, Instructions: opening.Instructions}
	began := time.Now()
	tools, err := c.listTools(ctx) // Some servers have tools, and do not declare them.
	if err != nil && (declared.Tools != nil || !hasCode(err, jsonrpc.CodeMethodNotFound)) {
		return Offer{}, err
	}
	if declared.Resources != nil && !c.knownResources.Load() {
		c.knownResources.Store(c.hasResources(ctx))
	}
	if declared.Prompts != nil {
		offer.Prompts = c.listPrompts(ctx)
	}
	offer.Tools, offer.Resources = tools, c.knownResources.Load()

	// A server that promises no announcement is asked after each call, if that is cheap: in the older protocol, one on the
	// Python library changes its tools without a word. So is a program in the newer, where the result may come first.
	silent := declared.Tools == nil || !declared.Tools.ListChanged
	late := c.spec.URL == "" && opening.ProtocolVersion > handshakeVersion
	c.polled.Store((silent || late) && time.Since(began) < quickListing)
	return offer, nil
}

// listTools returns the tools, sorted by name.
func (c *conn) listTools(ctx context.Context) (tools []Tool, _ error) {
	listed, err := readPages("tools", func(cursor string) ([]*sdk.Tool, string, error) {
		page, err := c.session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, "", err
		}
		return page.Tools, page.NextCursor, nil
	}, func(t *sdk.Tool) string { return t.Name })
	for _, t := range listed {
		schema := json.RawMessage(`{"type":"object"}`)
		if t.InputSchema != nil {
			schema, _ = json.Marshal(t.InputSchema) // it came from JSON
		}
		tools = append(tools, Tool{c.spec.Name, t.Name, t.Description, schema})
	}
	return tools, err
}

// readPages returns the items of a list in the order of their keys, and each key once. A cursor
// that comes a second time ends the list. With an error, it returns the items that it has.
func readPages[T any](what string, readPage func(cursor string) (items []*T, next string, _ error), key func(*T) string) (all []*T, err error) {
	keys, cursors := map[string]bool{}, map[string]bool{}
	for cursor, size := "", 0; err == nil && !cursors[cursor]; {
		cursors[cursor] = true
		var items []*T
		items, cursor, err = readPage(cursor)
		for _, item := range items {
			if item != nil && !keys[key(item)] {
				keys[key(item)] = true
				encoded, _ := json.Marshal(item) // It came from JSON.
				all, size = append(all, item), size+len(encoded)
			}
		}
		size += len(cursor)
		if size > maxMessage || len(all) > maxListed || len(cursors) > maxListed {
			err = fmt.Errorf("its list of %s %w", what, errLongList)
		}
	}
	slices.SortFunc(all, func(a, b *T) int { return cmp.Compare(key(a), key(b)) })
	return all, err
}
