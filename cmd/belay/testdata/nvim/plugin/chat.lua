local e = require('editor')
local scenarios = {}

function scenarios.folds()
  e.ex('Belay')
  e.keys('look<CR>')
  e.see('Thinking', 'let me ponder')
  e.release('thought')
  e.see('first line of output', '[>] Look around')
  e.lose('let me ponder')
  e.release('ran')
  e.see('All **done**.')
  e.lose('first line of output')
  e.equal(e.eval('mode()'), 'i')

  -- A fold that the user has opened stays open.
  e.keys('<Esc><C-w>k')
  e.ex('call search("Thinking")')
  e.keys('<CR>')
  e.see('let me ponder')
  e.say('more')
  e.see('Nothing more.', 'let me ponder')
  e.equal(e.shows('first line of output'), false)

  e.keys('q')
  e.becomes('winnr("$")', 1)
  e.ex('Belay toggle')
  e.see('Nothing more.', 'Thinking')
  e.equal(e.shows('first line of output'), false)
end

function scenarios.prompt()
  e.ex('silent! set autocomplete')
  e.ex('Belay')
  e.becomes('get(b:, "completion")', false) -- This is blink.cmp's switch.
  e.keys('one<C-j>two<CR>')
  e.see('> one', '> two', 'First.')
  e.keys('draft<Up>')
  e.becomes('getline(1, "$")', { 'one', 'two' })
  e.keys('<Down><Down>')
  e.becomes('getline(1, "$")', { 'draft' })

  e.keys('<C-u>/cos')
  e.see('Show what the session has used')
  e.keys('<Tab><CR>')
  e.becomes('getline(1)', '/cost ')
  e.keys('<CR>')
  e.see('> /cost')
  e.keys('read @dpfil')
  e.see('@deep/file.txt')
  e.keys('<Tab><CR>')
  e.becomes('getline(1)', 'read @deep/file.txt ')
  e.keys('<CR>')
  e.see('Second.')
end

function scenarios.steering()
  e.ex('Belay')
  e.keys('begin<CR>')
  e.see('waiting now')
  e.keys('use tabs<CR>')
  e.see('> use tabs')
  e.keys('/cost<CR>') -- its answer shows that the server has the message before it
  e.see('tokens')
  e.keys('<Esc>q')
  e.becomes('winnr("$")', 1)
  e.release('ran')
  e.idle()
  e.equal(e.eval('count(execute("messages"), "Steered.")'), 1)
end

function scenarios.cancel()
  e.ex('Belay')
  e.keys('begin<CR>')
  e.see('waiting now')
  e.keys('<C-c>')
  e.see('Cancelled.')
  e.idle()
  e.say('again')
  e.see('Back.')
end

function scenarios.options()
  e.ex('set number foldmethod=indent nowrap signcolumn=yes conceallevel=2')
  e.ex('edit a.txt')
  local options = '[&nu, &fdm, &wrap, &scl, &cole, &winbar, &stl, &winhl, &fcs, &cot, &ar, &ul, &fixeol]'
  local before = e.eval(options)
  e.ex('Belay chat edit')
  e.answer('[y] Allow', 'y')
  e.see('Done.')
  e.equal(e.eval(options), before)
  e.ex('buffer b.txt') -- it was opened in the background
  e.equal(e.eval(options), before)
  e.ex('Belay')
  e.ex('edit c.txt') -- in the prompt's window
  e.equal(e.eval(options), before)
end

function scenarios.wiped()
  e.ex('edit a.txt')
  e.ex('Belay chat begin')
  e.see('waiting now')
  e.ex('%bwipeout!')
  e.becomes('winnr("$")', 1)
  e.release('ran')
  e.see('Belay: A long reply', '(more in :Belay)')
  e.idle()
  e.equal(e.read('a.txt'), 'two\n')
  e.ex('Belay')
  e.see('> begin', 'with a second line')
end

function scenarios.crash()
  e.say('remember the walrus')
  e.say('/mode acceptEdits')
  e.ex('Belay chat go on')
  e.see('[y] Allow')
  local server = e.lua('return vim.api.nvim_get_proc_children(vim.fn.getpid())')
  e.equal(#server, 1)
  vim.uv.kill(server[1], 'sigkill')
  e.see('the server crashed')
  e.lose('[y] Allow')
  e.say('what was it?')
  e.see('A walrus.', 'Belay · acceptEdits')
end

-- A server that is stopped while the hunks are being fetched must stay stopped.
function scenarios.stopped()
  e.say('hello')
  e.becomes([[luaeval('require("belay.projects").current().review.fetching')]], false)
  e.lua([[
    Project = require('belay.projects').current()
    Stopped = Project.connection.client
    Stopped.request = function() return true end -- No answer comes.
    Project.review:refresh()
    Project.review:refresh()
    Stopped:stop()]])
  e.becomes('luaeval("Project.connection.client == Stopped")', false)
  e.equal(e.lua('return Project.connection.client == nil'), true)
end

function scenarios.mappings()
  e.ex('edit a\\ b.txt')
  e.lua([[vim.keymap.set('x', 'Q', '<Plug>(belay-chat)'); vim.keymap.set('n', 'Q', '<Plug>(belay-toggle)')]])
  e.keys('jVQ')
  e.becomes('getline(1)', '@"a b.txt":2-2 ')
  e.keys('what is it?<CR>')
  e.see('Two.')
  e.keys('<Esc>Q')
  e.becomes('winnr("$")', 1)
end

function scenarios.status()
  e.equal(e.lua('return require("belay").statusline()'), '')
  e.equal(e.eval('getcompletion("Belay re", "cmdline")'), { 'redo', 'resend', 'retry', 'revert' })
  e.equal(e.eval('getcompletion("Belay keep t", "cmdline")'), { 'turn' })
  e.say('hello')
  e.ex('Belay mode plan')
  e.see('Belay · plan · scripted · external · 1k/', '$1.10')
  e.ex('checkhealth belay')
  e.see('The server runs for', 'Sandbox: external')
  e.ex('help belay-options')
  e.becomes('expand("%:t")', 'belay.txt')
end

function scenarios.sessions()
  e.say('about apples')
  e.see('Apples.')
  e.ex('Belay new')
  e.lose('Apples.')
  e.say('about pears')
  e.choose('about apples')
  e.ex('Belay sessions')
  e.see('> about apples', 'Apples.')
  e.lose('Pears.')
  e.say('go on')
  e.see('More apples.')
end

function scenarios.plan_mode()
  e.ex('Belay chat write')
  e.see('let me ponder')
  e.ex('Belay mode plan')
  e.see('The mode is plan.', 'Belay works · plan')
  e.release('planned')
  e.see('Done.')
  e.equal(e.read('first.txt'), 'written\n')
  e.equal(vim.uv.fs_stat('second.txt'), nil)
end

function scenarios.background()
  local function resume(title)
    e.choose(title)
    e.ex('Belay sessions')
    e.see('> ' .. title, 'let me ponder', 'Belay works')
  end
  e.ex('Belay chat about apples')
  e.see('let me ponder')
  e.ex('Belay new')
  e.lose('about apples')
  e.idle()
  e.ex('Belay chat about pears')
  e.see('let me ponder')

  e.release('apples')
  e.answer('From another session: about apples', 'y')
  e.lose('apples')
  resume('about apples')
  e.see('● Create apples.txt')
  e.equal(e.shows('pears'), false)
  e.ex('Belay cancel')
  e.see('Cancelled.')
  e.idle()

  resume('about pears')
  e.equal({ e.shows('apples'), e.shows('Cancelled.') }, { false, false })
  e.ex('Belay cancel')
  e.see('Cancelled.')
end

function scenarios.review_in_turn()
  e.ex('edit a.txt')
  e.ex('Belay chat shout')
  e.see('let me ponder', 'former', 'latter')
  e.ex('Belay revert')
  e.becomes('getline(1)', 'former')
  e.ex('$')
  e.ex('Belay keep')
  e.lose('▎')
  e.see('Belay works')
  e.release('reviewed')
  e.see('Done.')
  e.equal(e.read('a.txt'), 'former\n-\n-\nLATTER\n')
end

function scenarios.settings()
  e.ex('Belay mode')
  e.see('The mode is default.')
  e.ex('Belay model other')
  e.see('The model is other')
  e.ex('Belay')
  e.ex('Belay new')
  e.lose('The model is')
  e.ex('Belay model')
  e.see('The model is other', 'Belay · default · other')
  e.choose('scripted')
  e.ex('Belay models')
  e.see('Belay · default · scripted')
end

function scenarios.latest()
  vim.system({ 'belay', 'run', 'edit' }):wait()
  e.equal(e.read('a.txt'), 'two\n')
  e.ex('Belay changes')
  e.see('turn 1, modified: two')
  e.ex('Belay undo')
  e.becomes([[luaeval('#require("belay").hunks()')]], 0)
  e.equal(e.read('a.txt'), 'one\n')
end

function scenarios.notes()
  e.ex('Belay notes')
  e.see('# Project')
  e.keys('Go- Use tabs<CR>- Use gofmt<Esc>:wq<CR>')
  e.becomes('winnr("$")', 1)
  e.choose('Use tabs', 'Delete')
  e.ex('Belay memory')
  e.see('Deleted')
  e.say('hello')
end

function scenarios.no_binary()
  e.lua('vim.g.belay = { cmd = { "no-such-belay" } }')
  e.say('hello')
  e.see('cannot find "no-such-belay"')
  e.ex('checkhealth belay')
  e.see('Cannot find "no-such-belay"')
end

function scenarios.bad_command()
  e.lua('vim.g.belay = { cmd = { "belay", "serve", "--no-such-flag" } }')
  e.say('hello')
  e.see('the server did not start: unknown flag')
end

function scenarios.bad_setting()
  e.lua('vim.g.belay = { widht = 1, settings = { ["max-turns"] = ("many "):rep(50) } }')
  e.ex('edit a.txt')
  e.see('max-turns', '(more in :Belay)')
  e.ex('Belay')
  e.see('there is no option "widht"')
end

function scenarios.no_model()
  e.say('hello')
  e.see('✗', 'model')
end

function scenarios.no_file()
  e.keys('itext<Esc>V:Belay edit shorten<CR>')
  e.see('this buffer is not a file: give it a name')
  e.keys('V:Belay chat<CR>')
  e.see('its lines cannot be attached')
  e.say('hello')
  e.see('Hello.')
end

function scenarios.restart()
  e.ex('edit a.txt')
  e.say('edit')
  e.ex('mksession')
  e.restart('-S')
  e.see('Enter: send')
  e.equal(e.eval('map(range(1, winnr("$")), "getwinvar(v:val, \'&filetype\')")'), { 'text', 'belay', 'belay-prompt' })
  e.choose('edit')
  e.ex('Belay sessions')
  e.see('● Edit a.txt', 'See a.txt:2.')
  e.ex('call win_execute(bufwinid("/chat$"), "normal! zR")')
  e.see('+TWO')
  e.equal(e.shows('{"'), false)

  e.ex('Belay toggle')
  e.lose('Enter: send')
  e.ex('source Session.vim')
  e.see('See a.txt:2.', 'Enter: send')
  e.ex('2wincmd w | call search("a.txt:2")')
  e.keys('gF')
  e.becomes('[winnr(), winnr("$"), expand("%:t"), line(".")]', { 1, 3, 'a.txt', 2 })
end

function scenarios.api()
  e.equal(e.lua('return require("belay").status()'), vim.NIL)
  e.lua([[
    Events = {}
    vim.api.nvim_create_autocmd('User', {
      pattern = { 'BelayStart', 'BelayAsk', 'BelayAnswered', 'BelayDone' },
      callback = function(event)
        table.insert(Events, event.match)
        Data = event.data
      end,
    })]])
  e.ex('Belay mode')
  e.see('The mode is')
  e.focus(false)
  e.lua('require("belay").send("edit | quit")')
  e.wait('the bell', function()
    return e.bells() == 1
  end)
  e.equal(e.lua('return require("belay").status().activity'), 'asking')
  e.focus(true)
  e.answer('[y] Allow', 'y')
  e.see('Belay: Done.')
  e.becomes('luaeval("Events")', { 'BelayStart', 'BelayAsk', 'BelayAnswered', 'BelayDone' })
  e.equal(e.lua('return { Data.reason, Data.text, Data.changed }'), { 'done', 'Done.', { 'a.txt' } })
  e.equal(e.bells(), 1)
  e.lua('require("belay").run("mode", "plan")')
  e.becomes([[luaeval('require("belay").status().mode')]], 'plan')
  e.becomes([[luaeval('require("belay").status().hunks')]], 1)
end

e.play(scenarios)
