package lsp

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/debuglog"
	"belay/internal/plain"
	"belay/server/agent"
)

// The server is the agent's front end. A full client draws from the events. A plain one
// gets messages, and progress.

// Emit sends an event, and notes what a plain client is to be told of it.
func (s *server) Emit(e chat.Event) {
	s.mu.Lock()
	subscribed := s.followed != nil
	if e.Type == chat.EventSettings && e.Model != "" && e.Seq > s.choiceSeqs[e.SessionID] { // It is not being sent again.
		s.choiceSeqs[e.SessionID], s.chosenModel = e.Seq, e.Model
	}
	s.mu.Unlock()
	if s.client.full && e.Cause != "" {
		e.Text = withoutFlags(e.Text)
	}
	if subscribed || e.Type.Basic() {
		s.notify("belay/event", encodeOwnType(e))
	}
	switch {
	case s.client.full:
	case e.Type == chat.EventStart:
		s.mu.Lock()
		defer s.mu.Unlock()
		if banner := bannerOf(e); s.banner != banner {
			s.banner, s.bannerIsNew = banner, true
		}
	case e.Type == chat.EventNotice && s.client.neovim:
		// Neovim takes no edit while a long message waits for a key, so there the notice
		// comes with the next dialog or the outcome.
		s.mu.Lock()
		defer s.mu.Unlock()
		s.pendingNotices += plain.Prose(e.Text) + "\n"
	case e.Type == chat.EventNotice:
		s.show(protocol.MessageTypeWarning, e.Text)
	}
}

// withoutFlags rewords advice for someone who has settings, and no command line.
func withoutFlags(advice string) string {
	reworded := regexp.MustCompile(`(pass |with )?--[a-z-]+`).ReplaceAllStringFunc(advice, func(found string) string {
		verb, name, _ := strings.Cut(found, "--")
		if !slices.ContainsFunc(config.Keys(), func(k config.Key) bool { return k.Name == name }) {
			return found // It is another program's.
		}
		return strings.Replace(verb, "pass", "set", 1) + `"` + name + `"`
	})
	if reworded != advice {
		reworded += " (in Belay's settings)"
	}
	return strings.ReplaceAll(reworded, "; export ", "; set up a key, or the variable ")
}

func bannerOf(start chat.Event) string {
	return fmt.Sprintf("%s, %s mode, sandbox: %s", start.Model, start.Mode, start.Sandbox)
}

func (s *server) takeNotices() (text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text, s.pendingNotices = s.pendingNotices, ""
	return text
}

// A caller says how the editor wants to hear of the work on one request.
type caller struct {
	token protocol.ProgressToken // nil if the request brought none
	// showOutcome reports that the final text must be shown as a message.
	showOutcome bool
}

// finish follows up on an outcome, and returns it as the request's result.
func (s *server) finish(o agent.Outcome, c caller) (any, error) {
	if s.client.full && o.Cause != "" {
		o.Text = withoutFlags(o.Text)
	}
	if !s.client.full && !o.Steered {
		s.showOutcome(o, c)
	}
	s.mu.Lock()
	switch {
	case len(o.Changed) > 0, o.Command == "/redo" && o.Err == nil:
		s.offer, s.offerSession = "belay.undo", o.SessionID
	case o.Command == "/undo" && o.Err == nil:
		s.offer, s.offerSession = "belay.redo", o.SessionID
	}
	followed := s.followed
	s.mu.Unlock()

	s.showFindings(o)
	if len(o.Notes) > 0 { // The request does not wait for the user's answers.
		s.work.Go(func() {
			defer debuglog.Recover(nil)
			session, err := s.agent.Session(o.SessionID)
			if err == nil {
				err = session.OfferNotes(s.ctx, o.Notes)
			}
			if err != nil {
				s.show(protocol.MessageTypeError, err.Error())
			}
		})
	}
	// A client that has subscribed follows the user to another session.
	current := s.agent.Current()
	if followed != nil && o.Command != "" && current != nil && o.SessionID == current.ID() && current != followed {
		return encodeOwnType(o), s.follow(current, 0)
	}
	s.announceSettings()
	return encodeOwnType(o), nil
}

// showOutcome shows a plain client how a request ended.
func (s *server) showOutcome(o agent.Outcome, c caller) {
	if notices := s.takeNotices(); notices != "" {
		s.show(protocol.MessageTypeWarning, strings.TrimSpace(notices))
	}
	kind, text, banner := protocol.MessageTypeInfo, o.Text, ""
	switch o.StopReason {
	case chat.StopError:
		kind = protocol.MessageTypeError
	case chat.StopCancelled:
		text = "Cancelled."
	}
	s.mu.Lock()
	if s.bannerIsNew && o.Command == "" {
		banner, s.bannerIsNew = " ("+s.banner+")", false
	}
	if c.showOutcome {
		s.reply = text
	}
	s.mu.Unlock()
	if s.client.helix && tooLongForStatusLine(text) { // It cuts the rest off.
		text = "(In full: code action.) " + text
	}
	if c.showOutcome {
		s.show(kind, text+banner)
	}
}
