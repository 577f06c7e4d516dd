local e = require('editor')
local scenarios = {}

local function task()
  return e.lua('return require("belay").tasks()[1]')
end

local function open_list(...)
  e.ex('Belay tasks')
  e.becomes('&filetype', 'belay-tasks')
  e.see(...)
end

local function findings_on(lines)
  e.becomes([[luaeval('vim.tbl_map(function(d) return d.lnum end, vim.diagnostic.get(0))')]], lines)
end

function scenarios.outlives()
  e.ex('edit a.txt')
  e.keys('Iun<Esc>')
  e.ex('Belay task --attempts many shout')
  e.see('use :Belay task')
  e.ex([[1Belay task --until "grep -q 'UNSAVED' a.txt" shout it]])
  open_list('running  shout it')
  e.equal(task().prompt, 'shout it\n\nThis is about a.txt, lines 1 to 1.')
  e.equal(e.read('a.txt'), 'saved\n-\n-\n-\nlast\n')
  e.keys('q')
  e.ex('write')
  e.becomes('&modified', 0)

  e.restart('--cmd', 'autocmd User BelayTask let g:status = luaeval("require(\'belay\').tasks()[1].status")', 'a.txt')
  e.becomes('get(g:, "status", "")', 'running')
  e.release('closed')
  e.see('has passed its check')
  e.becomes('g:status', 'passed')

  e.keys('Gotyped since<Esc>')
  open_list('passed   shout it  1 file, 2 lines')
  e.keys('<CR>')
  e.see('Shouted.')
  e.becomes('&filetype', 'belay-task')
  e.keys('d')
  e.see('-unsaved', '+UNSAVED')
  e.keys('a')
  e.see('Hunk 1 of 1')
  e.becomes('[line("."), getline(1, "$")]', { 1, { 'UNSAVED', '-', '-', '-', 'last', 'typed since' } })
  e.ex('Belay undo')
  e.becomes('getline(1, "$")', { 'unsaved', '-', '-', '-', 'last', 'typed since' })
  e.idle()
end

function scenarios.steers()
  e.ex('edit a.txt')
  e.attached()
  e.choose('start a task on the selection', 'a.txt', 'fix the diagnostics here', 'Keep it', 'Delete it')
  e.keys('Vgra')
  e.see('Task:')
  e.keys('paint it<CR><CR>')
  e.see('For the task: paint it', 'Which colour?')
  open_list('waiting')
  e.keys('<CR>')
  e.becomes('&filetype', 'belay-ask')
  vim.wait(300)
  e.keys('2')
  e.see('done     paint it')

  e.keys('r')
  e.see('it is too blue')
  e.idle()
  e.keys('c')
  e.see('Fix these findings: a.txt:2: it is too blue')
  e.keys('<Esc>o')
  e.becomes('getline(2)', 'blue')
  findings_on({ 1 })
  e.equal(e.lua('return #vim.lsp.get_clients()'), 1) -- The copy is no project of its own.

  e.ex('buffer 1')
  e.keys('Aodd<Esc>:write<CR>')
  e.say('/review')
  findings_on({ 0 })
  e.keys('gggra')
  e.see('Nothing to fix.')
  e.idle()

  e.keys('2Gccmine<Esc>')
  open_list('done')
  e.keys('a')
  e.see('  nothing was applied', 'press u.')
  e.ex('Belay task update ' .. task().id) -- That is the chat's advice, and must start no task.
  e.wait('the task to end again', function()
    return task().text == 'Merged.'
  end)
  e.keys('xd')
  e.see('+mine and blue')
  e.keys('x')
  e.see('There are no tasks')
  e.becomes('getline(1, "$")', { 'oneodd', 'mine' })
  e.equal(e.eval('execute("ls!")'):find('/tasks/'), nil)
end

e.play(scenarios)
