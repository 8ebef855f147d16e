<?php

declare(strict_types=1);

namespace Steelyard\Error;

/** 409: for an answer, read the session again to see what is pending. */
final class Conflict extends Problem
{
}
