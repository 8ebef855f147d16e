<?php

declare(strict_types=1);

namespace Steelyard\Error;

/** The job is still going. */
final class WaitTimedOut extends SteelyardError
{
}
