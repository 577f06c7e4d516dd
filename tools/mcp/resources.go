package mcp

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// extrasLimit is how long a server's tools wait for the list of its resources, or of its prompts.
const extrasLimit = 2 * time.Second

// Resources lists a server's resources and then its templates, one on each line. A list that is
// over the limit is cut.
func (p *Pool) Resources(ctx context.Context, server string) (lines []string, err error) {
	return withConnection(ctx, p, server, func(c *conn, _ Offer) ([]string, error) {
		unasking := WithAsker(ctx, nil) // A listing needs no permission, and may run beside other requests.
		return exchange(unasking, c, func(ctx context.Context) ([]string, error) { return c.listResources(ctx, true) })
	})
}

// Read returns a resource as text.
func (p *Pool) Read(ctx context.Context, server, uri string) (Result, error) {
	return withConnection(ctx, p, server, func(c *conn, _ Offer) (Result, error) {
		answer, err := exchange(ctx, c, func(ctx context.Context) (*sdk.ReadResourceResult, error) {
			return c.session.ReadResource(ctx, &sdk.ReadResourceParams{URI: uri})
		})
		if err != nil {
			return Result{}, err
		}
		var parts []string
		for _, contents := range answer.Contents {
			parts = append(parts, renderResource(contents))
		}
		return Result{Text: join(parts, "\n")}, nil
	})
}

// hasResources reports whether a server that declares resources has any. Many declare them
// only because their library does.
func (c *conn) hasResources(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, extrasLimit)
	defer cancel()
	lines, err := c.listResources(ctx, false)
	return len(lines) > 0 || err != nil
}

// listResources reads both lists, either whole or only their first pages.
func (c *conn) listResources(ctx context.Context, whole bool) (lines []string, _ error) {
	next := func(cursor string) string {
		if !whole {
			return ""
		}
		return cursor
	}
	resources, resourcesErr := readPages("resources", func(cursor string) ([]*sdk.Resource, string, error) {
		page, err := c.session.ListResources(ctx, &sdk.ListResourcesParams{Cursor: cursor})
		if err != nil {
			return nil, "", err
		}
		return page.Resources, next(page.NextCursor), nil
	}, func(r *sdk.Resource) string { return r.URI })
	for _, r := range resources {
		lines = append(lines, label("resource", r.URI, cmp.Or(r.Title, r.Name), r.MIMEType, r.Description))
	}

	templates, templatesErr := readPages("templates", func(cursor string) ([]*sdk.ResourceTemplate, string, error) {
		page, err := c.session.ListResourceTemplates(ctx, &sdk.ListResourceTemplatesParams{Cursor: cursor})
		if err != nil {
			return nil, "", err
		}
		return page.ResourceTemplates, next(page.NextCursor), nil
	}, func(t *sdk.ResourceTemplate) string { return t.URITemplate })
	for _, t := range templates {
		lines = append(lines, label("template", t.URITemplate, cmp.Or(t.Title, t.Name), t.MIMEType, t.Description))
	}

	for _, err := range []error{resourcesErr, templatesErr} {
		if errors.Is(err, errLongList) {
			lines = append(lines, "[There are more, as "+err.Error()+".]")
		} else if err != nil && !hasCode(err, jsonrpc.CodeMethodNotFound) {
			return nil, err
		}
	}
	return lines, nil
}
