local M = {}

---@class belay.Options
---@field cmd? string[] The server's command line.
---@field autostart? boolean Start the server for files in a git repository, so that code actions work.
---@field settings? table<string, any> Belay's settings, under their flags' names.
---@field width? number The chat's share of the screen's width.

---@class belay.Config
---@field cmd string[]
---@field autostart boolean
---@field settings table<string, any>
---@field width number

---@type belay.Config
local defaults = { cmd = { 'belay', 'serve' }, autostart = true, settings = {}, width = 0.4 }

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
