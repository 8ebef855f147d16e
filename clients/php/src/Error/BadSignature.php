<?php

declare(strict_types=1);

namespace Steelyard\Error;

/** A webhook's request is not from the service, or is too old. */
final class BadSignature extends SteelyardError
{
}
