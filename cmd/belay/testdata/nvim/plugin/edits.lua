local e = require('editor')
local scenarios = {}

local function lines()
  return e.eval('join(getline(1, "$"))')
end

function scenarios.selection()
  e.ex('edit a.txt')
  e.keys('5Gzfj7Glma2GVj:Belay edit shout<CR>8Gll')
  e.becomes('getcurpos()[1:2]', { 8, 3 })
  e.see('┆ two', '┆ three', 'Belay is editing…')
  e.release('moved')
  e.see('Belay: Done.')
  e.lose('Belay is editing')
  e.equal(lines(), 'one TWO extra THREE four five six seven eight')
  e.equal(e.eval([=[[getcurpos()[1:2], getpos("'a")[1:2], foldclosed(7), foldclosedend(7)]]=]), {
    { 9, 3 },
    { 8, 2 },
    6,
    7,
  })
  e.keys('u')
  e.equal(lines(), 'one TWO extra three four five six seven eight')
  e.keys('u')
  e.equal(lines(), 'one two three four five six seven eight')
end

function scenarios.actions()
  e.ex('edit a.txt')
  e.attached()
  e.choose('edit the selection…', 'explain')
  e.keys('Vgra')
  e.see('Edit the selection:')
  e.keys('shout<CR>')
  e.see('Belay: Done.')
  e.equal(lines(), 'ONE two')
  e.equal(e.eval('mode()'), 'n')
  e.keys('u')
  e.equal(lines(), 'one two')
  e.keys('Vgra')
  e.see('It counts.')
end

function scenarios.closed()
  e.ex('autocmd BufWritePre * %s/^/formatted /')
  e.say('edit')
  e.equal(e.eval('[bufname(), bufloaded("a.txt"), bufloaded("mixed.txt")]'), { '', 1, 0 })
  e.equal(e.read('a.txt'), 'ONE  \r\ntwo\r\n')
  e.equal(e.read('mixed.txt'), 'ONE\r\ntwo\n')
  e.ex('buffer a.txt')
  e.equal(e.eval('&modified'), 0)
  e.keys('u')
  e.equal(lines(), 'one   two')
end

-- Neither another Neovim's swap file nor a file's new time may bring a prompt.
function scenarios.prompts()
  vim.o.swapfile, vim.o.updatecount = true, 200
  vim.fn.bufload(vim.fn.bufadd('a.txt'))
  assert(vim.fn.swapname('a.txt') ~= '', 'there is no swap file')
  e.ex('set swapfile updatecount=200')
  e.say('edit')
  e.equal(e.read('a.txt'), 'ONE\nTWO\n')
end

function scenarios.reload()
  e.ex('set noautoread')
  e.ex('edit gone.txt')
  e.ex('edit a.txt')
  e.say('run')
  e.equal(lines(), 'from the shell')
  e.equal(e.eval('[&autoread, bufexists("gone.txt")]'), { 0, 0 })
  e.say('/undo')
  e.equal(lines(), 'one')
  e.equal(e.read('a.txt'), 'one\n')
end

function scenarios.recreated()
  e.ex('edit a.txt')
  e.say('run')
  e.equal(lines(), 'FRESH')
  e.equal(e.read('a.txt'), 'FRESH\n')
end

function scenarios.encodings()
  e.ex('edit latin1.txt')
  e.say('edit')
  e.equal(e.read('latin1.txt'), 'caf\233 ONE\n')
  e.equal(e.read('marked.txt'), '\239\187\191ONE\r\ntwo\r\n')
end

function scenarios.beneath()
  e.ex('edit a.txt')
  e.keys('Amine<Esc>')
  e.attached()
  vim.fn.writefile({ 'one', 'from elsewhere' }, 'a.txt')
  e.ex('Belay chat edit')
  e.answer('[y] Allow', 'y')
  e.idle()
  e.equal(lines(), 'ONEmine')
  e.equal(e.read('a.txt'), 'one\nfrom elsewhere\n')
end

local function signs(count)
  e.becomes([[len(nvim_buf_get_extmarks(0, nvim_create_namespace('belay.review'), 0, -1, {}))]], count)
end

local function go(command, name, line)
  e.ex('Belay ' .. command)
  e.becomes('[expand("%:t"), line(".")]', { name, line })
end

function scenarios.review()
  e.ex('edit a.txt')
  e.say('edit')
  signs(3)
  e.see('▎ NEW2', 'old2')
  e.ex('Belay changes')
  e.becomes('map(getqflist(), "[bufname(v:val.bufnr), v:val.lnum]")', {
    { 'a.txt', 2 },
    { 'a.txt', 12 },
    { 'a.txt', 22 },
    { 'b.txt', 1 },
    { 'c.txt', 1 },
  })
  e.ex('cclose')
  go('next', 'a.txt', 2)
  go('prev', 'c.txt', 1)
  go('prev', 'b.txt', 1)
  e.ex('Belay revert file')
  e.becomes('getline(1)', 'b')
  signs(0)
  go('prev', 'a.txt', 22)
  e.ex('Belay keep')
  signs(2)
  go('prev', 'a.txt', 12)
  e.ex('Belay revert')
  signs(1)
  e.equal(e.eval('[getline(2), getline(12), getline(22)]'), { 'NEW2', 'old12', 'NEW22' })
  e.ex('Belay keep file')
  signs(0)

  e.say('more')
  signs(1)
  go('next', 'a.txt', 17)
  e.ex('Belay revert turn')
  signs(0)
  e.equal(e.eval('[getline(2), getline(17)]'), { 'NEW2', 'old17' })
  go('next', 'c.txt', 1)
  e.ex('Belay keep turn')
  signs(0)
  e.equal(e.read('b.txt') .. e.read('c.txt'), 'b\nC\n')
end

--- Sets a language server up, as a user would.
local function serve(filetype, ...)
  e.lua(
    [[
    local filetype, cmd = ...
    vim.lsp.config(cmd[1], { cmd = cmd, filetypes = { filetype }, root_markers = { '.git' } })
    vim.lsp.enable(cmd[1])
    -- The wait is bounded for the user's sake. On a busy machine it must not decide the test.
    local diagnostics = require('belay.diagnostics')
    local errors = diagnostics.errors
    diagnostics.errors = function(uris, wait)
      return errors(uris, wait > 0 and 30000 or 0)
    end]],
    filetype,
    { ... }
  )
end

-- Ruff reports only when it is asked.
function scenarios.ruff()
  e.lua('vim.g.loaded_python3_provider = 0') -- Neovim would spend seconds looking for it.
  serve('python', 'ruff', 'server')
  e.say('edit')
  e.see('Done.')
end

function scenarios.gopls()
  serve('go', 'gopls')
  e.say('edit')
  e.see('Done.')

  e.ex('edit a.go')
  e.choose('fix the diagnostics')
  e.keys('Ggra')
  e.see('Fixed.')
end

function scenarios.navigation()
  serve('go', 'gopls')
  e.say('rename')
  e.see('Done.')
  e.equal(
    { e.read('a.go'):match('var .*'), e.read('b/b.go'):match('var .*') },
    { 'var _, New = "😀", 1\n', 'var B = a.New\n' }
  )
  e.say('/undo')
  e.equal(
    { e.read('a.go'):match('var .*'), e.read('b/b.go'):match('var .*') },
    { 'var _, Old = "😀", 1\n', 'var B = a.Old\n' }
  )
end

function scenarios.unseen_errors()
  serve('go', 'gopls')
  e.say('break it')
  e.see('Done.')
end

e.play(scenarios)
