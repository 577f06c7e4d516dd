local M = {}

---@class belay.Place
---@field uri string
---@field range lsp.Range

---Returns what a command's range stands for: the Visual selection if it came from that, or else whole lines.
---@param args vim.api.keyset.create_user_command.command_args
---@return belay.Place
function M.place(args)
  local range = { start = { line = args.line1 - 1, character = 0 }, ['end'] = { line = args.line2, character = 0 } }
  local from, to = vim.fn.getpos("'<"), vim.fn.getpos("'>")
  if args.range == 2 and vim.fn.visualmode() == 'v' and from[2] == args.line1 and to[2] == args.line2 then
    local first, last = vim.fn.getline(from[2]), vim.fn.getline(to[2])
    local stop = math.min(to[3] - 1, #last)
    if vim.o.selection ~= 'exclusive' then -- take in all of the last character
      stop = stop + #vim.fn.strcharpart(last:sub(stop + 1), 0, 1, true)
    end
    range.start.character = vim.str_utfindex(first, 'utf-16', math.min(from[3] - 1, #first))
    range['end'] = { line = to[2] - 1, character = vim.str_utfindex(last, 'utf-16', stop) }
  end
  return { uri = vim.uri_from_bufnr(0), range = range }
end

---Has a place edited. With no instruction, it asks for one.
---@param project belay.Project
---@param place belay.Place
---@param instruction string
function M.edit(project, place, instruction)
  if instruction == '' then
    return vim.ui.input({ prompt = 'Edit the selection: ' }, function(typed)
      if typed and vim.trim(typed) ~= '' then
        M.edit(project, place, typed)
      end
    end)
  end
  project:attach(vim.uri_to_bufnr(place.uri))
  project:converse('Edit the selection: ' .. instruction, 'workspace/executeCommand', {
    command = 'belay.editSelection',
    arguments = { { uri = place.uri, range = place.range, instruction = instruction } },
  })
end

return M
