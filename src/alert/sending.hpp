#pragma once

#include "alert/config.hpp"
#include "alert/message.hpp"

namespace gpuwhy::alert {

/// Succeeds only once a server has taken the message. A failure names its cause and remedy.
Expected<void> send(const Message& message, const SmtpSettings& smtp);

}  // namespace gpuwhy::alert
