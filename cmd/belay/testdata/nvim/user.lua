-- What a user does in a Neovim that has nothing but Belay's server entry.
local M = {}

require('entry')
vim.cmd('filetype on')
vim.o.swapfile = false

function M.wait(what, condition)
  assert(vim.wait(60000, condition, 5), 'gave up waiting for ' .. what)
end

function M.equal(what, got, want)
  assert(got == want, ('%s: got %s, want %s'):format(what, vim.inspect(got), vim.inspect(want)))
end

local function client()
  return vim.lsp.get_clients({ name = 'belay', bufnr = vim.api.nvim_get_current_buf() })[1]
end

function M.open(name)
  vim.cmd.edit(name)
  M.wait('the server', client)
end

--- Types keys, as one step of the undo history.
function M.keys(keys)
  vim.api.nvim_feedkeys(vim.keycode(keys), 'tx', false)
end

--- Returns the buffer's lines.
function M.text()
  return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), '\n')
end

--- Picks from each menu the entry that holds a text, and returns the prompts.
function M.choose(text)
  local prompts = {}
  vim.ui.select = function(items, opts, on_choice)
    table.insert(prompts, opts.prompt)
    on_choice(vim.iter(items):find(function(item)
      return opts.format_item(item):find(text, 1, true)
    end))
  end
  return prompts
end

--- Sends a message, and waits for the end of its turn.
function M.chat(text)
  local response = assert(client():request_sync('belay/chat', { text = text }, 60000, vim.api.nvim_get_current_buf()))
  assert(response.result and response.result.stopReason == 'done', vim.inspect(response))
end

--- Types keys that start a command, and waits for its end.
function M.command(keys)
  local ended = false
  vim.api.nvim_create_autocmd('LspRequest', {
    callback = function(event)
      local request = event.data.request
      ended = ended or (request.method == 'workspace/executeCommand' and request.type == 'complete')
    end,
  })
  M.keys(keys)
  M.wait('the command', function()
    return ended
  end)
end

--- Runs a scenario, and lets the server end before Neovim does.
function M.run(scenario)
  scenario()
  local last = client()
  last:stop()
  M.wait('the server to end', last.rpc.is_closing)
end

return M
