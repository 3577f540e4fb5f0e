// The parts of the page that are loaded when they are first used.
import { lazy } from '../ui/lazy.tsx';

const spinner = <span class="spinner" role="img" aria-label="Loading" />;

export const ChatPane = lazy(async () => (await import('../chat/ChatPane.tsx')).ChatPane, spinner);
export const FilesPanel = lazy(async () => (await import('../files/FilesPanel.tsx')).FilesPanel, spinner);
export const ShareDialog = lazy(async () => (await import('../team/ShareDialog.tsx')).ShareDialog);
export const AccountDialog = lazy(async () => (await import('../team/AccountDialog.tsx')).AccountDialog);
export const SettingsDialog = lazy(async () => (await import('../settings/SettingsDialog.tsx')).SettingsDialog);
export const NetworkDialog = lazy(async () => (await import('../network/NetworkDialog.tsx')).NetworkDialog);
export const TemplateDialog = lazy(async () => (await import('../templates/TemplateDialog.tsx')).TemplateDialog);
export const DiskDialog = lazy(async () => (await import('../upkeep/DiskDialog.tsx')).DiskDialog);
export const AwakeDialog = lazy(async () => (await import('../upkeep/AwakeDialog.tsx')).AwakeDialog);
export const JobsDialog = lazy(async () => (await import('../upkeep/JobsDialog.tsx')).JobsDialog);
export const RecordingsDialog = lazy(async () => (await import('../recordings/RecordingsDialog.tsx')).RecordingsDialog);
export const CloneDialog = lazy(async () => (await import('../setup/CloneDialog.tsx')).CloneDialog);
export const SetupDialog = lazy(async () => (await import('../setup/SetupDialog.tsx')).SetupDialog);
export const AdminPage = lazy(async () => (await import('../team/AdminPage.tsx')).AdminPage);
