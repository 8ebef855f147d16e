<?php

declare(strict_types=1);

namespace Steelyard\Error;

/** No answer came, after every safe retry. The request may or may not have taken effect. */
final class ConnectionFailed extends SteelyardError
{
}
