package tui

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"belay/internal/chat"
	"belay/server/agent"
)

// A model is all that is on the screen. Only Bubble Tea's loop touches it.
type model struct {
	screen *Screen
	agent  *agent.Agent
	work   *work

	transcript
	box     *box
	status  status
	panel   panel     // what the user has opened in place of the box, if anything
	dialogs []*dialog // the open asks, of which the first is shown

	sessionID string
	// lastCommand has, for each session, the number of the last event of a chat command that was shown.
	lastCommand map[string]int
	// unread are the messages that were sent, until a turn has taken them.
	unread []string

	height   int
	colours  colorprofile.Profile
	focused  bool // The terminal has said that it has the focus.
	printing bool
	leaving  bool

	lastKey    time.Time
	lastAnswer struct {
		key  string
		time time.Time
	}
}

// A panel takes the place of the input box, and its keys.
type panel interface {
	press(*model, tea.KeyPressMsg) tea.Cmd
	view(width, height int) []string
}

func newModel(ctx context.Context, s *Screen, a *agent.Agent) *model {
	m := &model{screen: s, agent: a, work: newWork(ctx), box: newBox(a), colours: colorprofile.ANSI, lastCommand: map[string]int{}}
	if os.Getenv("NO_COLOR") != "" {
		m.colours = colorprofile.ASCII
	}
	m.readSettings()
	return m
}

// Init implements [tea.Model]. The rest waits for the terminal's size.
func (m *model) Init() tea.Cmd { return nil }

func (m *model) start() tea.Cmd {
	m.add(bold.on("Belay") + dim.on(" in "+safe(m.agent.Workspace.Root())))
	return tea.Batch(m.screen.receive, m.follow, m.findModel)
}

// follow shows the past of the current session, if there is one.
func (m *model) follow() tea.Msg {
	if s := m.agent.Current(); s != nil {
		return failure(s.ShowPast(m.screen))
	}
	return nil
}

// failure returns the update that shows an error, if there is one.
func failure(err error) update {
	return func(m *model) tea.Cmd {
		m.sayError(err)
		return nil
	}
}

// Update implements [tea.Model].
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	cmd := m.handle(msg)
	return m, tea.Batch(cmd, m.print())
}

func (m *model) handle(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case batch:
		cmds := []tea.Cmd{m.screen.receive}
		for _, each := range msg {
			cmds = append(cmds, m.handle(each))
		}
		return tea.Batch(cmds...)
	case update:
		return msg(m)
	case chat.Event:
		m.showEvent(msg)
	case tea.KeyPressMsg:
		defer func() { m.lastKey = time.Now() }()
		return m.press(msg)
	case tea.PasteMsg:
		m.paste(msg.Content)
	case tea.WindowSizeMsg:
		started := m.width > 0
		m.width, m.height = max(msg.Width, 10), max(msg.Height, 6)
		m.box.resize(m.width, m.height)
		if e, ok := m.panel.(*entry); ok {
			e.box.resize(m.width, m.height)
		}
		if !started {
			return m.start()
		}
	case tea.FocusMsg, tea.BlurMsg:
		_, m.focused = msg.(tea.FocusMsg)
	}
	return nil
}

func (m *model) showEvent(e chat.Event) {
	if e.Type == chat.EventReset || m.sessionID == "" && e.Command == "" {
		m.sessionID = e.SessionID
	}
	if e.SessionID != m.sessionID && e.Command == "" { // Its turn goes on, and /resume shows it.
		return
	}
	if e.Command != "" && e.Seq > 0 {
		if e.Seq <= m.lastCommand[e.SessionID] { // Following a session repeats its recent events.
			return
		}
		m.lastCommand[e.SessionID] = e.Seq
	}
	if i := slices.Index(m.unread, e.Text); i >= 0 && (e.Type == chat.EventMessage || e.Type == chat.EventSteered) {
		m.unread = slices.Delete(m.unread, i, i+1)
	}
	m.status.handleEvent(e)
	m.show(e)
}

// ringBell draws attention to the terminal, unless it is known to have that.
func (m *model) ringBell() tea.Cmd {
	if m.focused {
		return nil
	}
	return tea.Raw("\a")
}

// frameHeight is the most rows that are drawn again. Bubble Tea can print above them only
// as many rows at once as the screen has left.
func (m *model) frameHeight() int { return m.height * 3 / 4 }

// print moves the next finished rows to the scrollback, once the last ones are there.
func (m *model) print() tea.Cmd {
	if m.printing || len(m.finished) == 0 {
		if m.leaving && !m.printing {
			return tea.Quit
		}
		return nil
	}
	room, n := m.height-m.frameHeight(), 0
	if ansi.StringWidth(m.finished[0]) > (room-1)*m.width {
		m.finished = slices.Replace(m.finished, 0, 1, strings.Split(ansi.Hardwrap(m.finished[0], m.width, true), "\n")...)
	}
	for ; n < len(m.finished); n++ {
		room -= 1 + ansi.StringWidth(m.finished[n])/(m.width+1)
		if room < 0 && n > 0 {
			break
		}
	}
	var text strings.Builder
	_, _ = (&colorprofile.Writer{Forward: &text, Profile: m.colours}).WriteString(strings.Join(m.finished[:n], "\n"))
	m.finished, m.printing = m.finished[n:], true
	return tea.Sequence(tea.Println(text.String()+reset), func() tea.Msg { // With reset, an empty row is printed too.
		return update(func(m *model) tea.Cmd {
			m.printing = false
			return nil
		})
	})
}

// View implements [tea.Model].
func (m *model) View() tea.View {
	if m.width == 0 || m.leaving {
		return tea.NewView("")
	}
	room := m.frameHeight() - 2
	body, typing := m.body(room)
	var above []string
	if len(m.dialogs) == 0 || m.dialogs[0].ask.CallID == "" { // A permission shows its call itself.
		above = m.live()
	}
	if m.panel == nil && len(m.dialogs) == 0 {
		for _, text := range m.unread {
			above = append(above, dim.on("› "+strings.Join(style("").rows(text), " ")))
		}
		plan := m.planRows()
		if plan != nil && (len(above) > 0 || !m.endsBlank) {
			above = append(above, "")
		}
		above = append(above, plan...)
	}
	above = last(above, room-len(body))
	if len(above) > 0 || !m.endsBlank {
		above = append(above, "")
	}
	rows := last(slices.Concat(above, body, []string{m.statusLine()}), m.frameHeight())
	for i, row := range rows {
		rows[i] = fit(row, m.width)
	}

	view := tea.NewView(strings.Join(rows, "\n"))
	view.ReportFocus = true
	if m.printing { // A print moves the cursor, and Bubble Tea puts it back only if the next frame differs.
		view.Content += reset
	}
	if typing != nil {
		view.Cursor = typing.area.Cursor()
		view.Cursor.Y += len(rows) - 1 - len(typing.view())
	}
	return view
}

// body returns the rows above the status line, and the box that ends them if it takes the keys.
func (m *model) body(room int) (rows []string, typing *box) {
	switch e, isEntry := m.panel.(*entry); {
	case isEntry:
		return e.view(m.width, room), e.box
	case len(m.dialogs) > 0 && m.isDrafting():
		rows = append(m.box.view(), yellow.on("  Press Tab to answer, or go on typing."))
		return append(m.dialogs[0].view(m.width, room-len(rows)), rows...), nil
	case len(m.dialogs) > 0:
		return m.dialogs[0].view(m.width, room), nil
	case m.panel != nil:
		return m.panel.view(m.width, room), nil
	}
	return m.box.view(), m.box
}
