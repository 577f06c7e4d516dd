local M = {}

---@class belay.Options
---@field cmd? string[] The server's command line.
---@field autostart? boolean Start the server for files in a git repository, so that code actions work.
---@field settings? table<string, any> Belay's settings, under their flags' names.
---@field width? number The chat's share of the screen's width.
---@field bell? boolean Ring the terminal's bell when Belay is done or asks, if Neovim lacks the focus.
---@field location? boolean Send where the user is with each message.
---@field navigation? boolean Let the model use the other language servers, and let 'autowrite' save before commands.
---@field review_keys? boolean Give the project's buffers keys while something awaits review.
---@field restore_marks? boolean Mark what awaited review when Neovim last ran.

---@class belay.Config
---@field cmd string[]
---@field autostart boolean
---@field settings table<string, any>
---@field width number
---@field bell boolean
---@field location boolean
---@field navigation boolean
---@field review_keys boolean
---@field restore_marks boolean

---@type belay.Config
local defaults = {
  cmd = { 'belay', 'serve' },
  autostart = true,
  settings = {},
  width = 0.4,
  bell = true,
  location = true,
  navigation = true,
  review_keys = true,
  restore_marks = true,
}

---Returns the options in force, and what is wrong with those that were left out.
---@return belay.Config, string[]
function M.get()
  local config, faults = vim.deepcopy(defaults), {}
  for name, value in pairs(type(vim.g.belay) == 'table' and vim.g.belay or {}) do
    if defaults[name] == nil then
      table.insert(faults, ("there is no option %q; Belay's own settings go in `settings`"):format(name))
    elseif type(value) ~= type(defaults[name]) then
      table.insert(faults, ('the option %s must be a %s'):format(name, type(defaults[name])))
    else
      config[name] = value
    end
  end
  return config, faults
end

return M
